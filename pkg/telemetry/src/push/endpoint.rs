//! Where one signal is pushed, by the `OTEL_EXPORTER_OTLP_*` variables.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use kwatt_formats::{InputError, Variables};
use ureq::Agent;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use super::Signal;
use crate::otlp::VERSION;
use crate::settings::{milliseconds, pairs};

const SHARED_URL: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

/// An OTLP/HTTP receiver, and how to talk to it.
#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    pub(super) signal: Signal,
    pub(super) url: Uri,
    pub(super) headers: HeaderMap,
    /// For all attempts together.
    pub(super) timeout: Duration,
    pub(super) compresses: bool,
    pub(super) agent: Agent,
}

impl Endpoint {
    /// Gives `None` if the signal is not pushed.
    pub(crate) fn from_variables(
        variables: &Variables,
        signal: Signal,
    ) -> Result<Option<Self>, InputError> {
        let options = Options { variables, signal: signal.name().to_uppercase() };
        let exporter = format!("OTEL_{}_EXPORTER", options.signal);
        if variables.switch("OTEL_SDK_DISABLED")? == Some(true)
            || options.choice(&exporter, &["otlp", "none"])? == Some("none")
        {
            return Ok(None);
        }
        options.choice(&options.name("PROTOCOL"), &["http/json"])?;
        let compression = options.choice(&options.name("COMPRESSION"), &["gzip", "none"])?;
        let timeout = milliseconds(variables, &options.name("TIMEOUT"))?;
        let headers = options.secret(&options.name("HEADERS"), "name=value pairs", headers)?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .user_agent(format!("kwatt/{VERSION}"))
            .tls_config(options.tls()?);
        Ok(options.url(signal)?.map(|url| Self {
            signal,
            url,
            headers: headers.unwrap_or_default(),
            timeout: timeout.unwrap_or(Duration::from_secs(10)),
            compresses: compression == Some("gzip"),
            agent: config.build().new_agent(),
        }))
    }
}

/// Without the parts of the URL that may hold a password.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}{}", self.signal.name(), host_and_port(&self.url), self.url.path())
    }
}

/// The variables, as one signal sees them.
struct Options<'a> {
    variables: &'a Variables,
    signal: String,
}

impl Options<'_> {
    /// The signal's own variable if that is set, or else the shared one.
    fn name(&self, option: &str) -> String {
        let own = format!("OTEL_EXPORTER_OTLP_{}_{option}", self.signal);
        if self.variables.text(&own).is_some() {
            own
        } else {
            format!("OTEL_EXPORTER_OTLP_{option}")
        }
    }

    fn choice(
        &self,
        name: &str,
        words: &[&'static str],
    ) -> Result<Option<&'static str>, InputError> {
        self.variables.parse(name, &words.join(" or "), |text| {
            words.iter().copied().find(|word| word.eq_ignore_ascii_case(text))
        })
    }

    /// Like [`Variables::parse`], but the error does not quote the value.
    fn secret<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, InputError> {
        self.variables.parse(name, expected, read).map_err(|_| {
            InputError::new("environment", format_args!("{name} is malformed, expected {expected}"))
        })
    }

    fn url(&self, signal: Signal) -> Result<Option<Uri>, InputError> {
        let name = self.name("ENDPOINT");
        self.secret(&name, "a URL such as http://localhost:4318", |text| {
            if name != SHARED_URL {
                return web_address(text);
            }
            let (base, query) = text.split_at(text.find('?').unwrap_or(text.len()));
            web_address(&format!("{}/v1/{}{query}", base.trim_end_matches('/'), signal.name()))
        })
    }

    fn tls(&self) -> Result<TlsConfig, InputError> {
        let roots = self.pem("CERTIFICATE", certificates)?;
        let chain = self.pem("CLIENT_CERTIFICATE", certificates)?;
        let key = self.pem("CLIENT_KEY", |pem| PrivateKey::from_pem(pem).ok())?;
        if chain.is_some() != key.is_some() {
            let [chain, key] = ["CLIENT_CERTIFICATE", "CLIENT_KEY"].map(|option| self.name(option));
            let problem = format_args!("only one of {chain} and {key} is set, expected both");
            return Err(InputError::new("environment", problem));
        }
        #[expect(deprecated, reason = "kube uses ring too, and one such library is enough")]
        let provider = rustls::crypto::ring::default_provider();
        Ok(TlsConfig::builder()
            .root_certs(roots.map_or(RootCerts::PlatformVerifier, RootCerts::from))
            .client_cert(chain.zip(key).map(|(chain, key)| ClientCert::new_with_certs(&chain, key)))
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .build())
    }

    fn pem<T>(
        &self,
        option: &str,
        read: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, InputError> {
        let expected = "the path of a readable PEM file of that kind";
        self.variables.parse(&self.name(option), expected, |path| read(&fs::read(path).ok()?))
    }
}

fn web_address(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let host = url.host().filter(|host| !host.is_empty())?;
    let has_good_port = url.port().is_some() || host_and_port(&url) == host;
    (matches!(url.scheme_str(), Some("http" | "https")) && has_good_port).then_some(url)
}

fn host_and_port(url: &Uri) -> &str {
    url.authority().and_then(|all| all.as_str().rsplit('@').next()).unwrap_or_default()
}

fn headers(list: &str) -> Option<HeaderMap> {
    let header = |(name, value): (&str, &str)| {
        let mut value = HeaderValue::from_str(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    pairs(list)?.iter().map(|(name, value)| header((name, value))).collect()
}

fn certificates(pem: &[u8]) -> Option<Vec<Certificate<'static>>> {
    let mut found = Vec::new();
    for item in parse_pem(pem) {
        if let PemItem::Certificate(certificate) = item.ok()? {
            found.push(certificate);
        }
    }
    (!found.is_empty()).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHARED: (&str, &str) = (SHARED_URL, "https://me:secret@localhost:4318/otlp/?team=a");

    fn both(variables: &[(&str, &str)]) -> [Option<Endpoint>; 2] {
        let variables = variables.iter().copied().collect();
        [Signal::Metrics, Signal::Logs].map(|it| Endpoint::from_variables(&variables, it).unwrap())
    }

    #[test]
    fn a_signals_own_variables_win_and_its_url_is_taken_as_it_is() {
        let [metrics, logs] = both(&[
            SHARED,
            ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "http://[::1]/in"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "a=1,b=x%20y"),
            ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", "c=2"),
            ("OTEL_EXPORTER_OTLP_METRICS_TIMEOUT", "250"),
        ])
        .map(Option::unwrap);
        assert_eq!(metrics.url, "http://[::1]/in");
        assert_eq!((metrics.headers.len(), metrics.timeout.as_millis()), (1, 250));
        assert_eq!(logs.url, "https://me:secret@localhost:4318/otlp/v1/logs?team=a");
        assert_eq!((logs.headers["b"].to_str().unwrap(), logs.timeout.as_secs()), ("x y", 10));
        assert_eq!(logs.to_string(), "logs to localhost:4318/otlp/v1/logs");
    }

    #[test]
    fn pushing_needs_an_endpoint_and_can_be_switched_off() {
        let pushed = |variables: &[(&str, &str)]| both(variables).map(|it| it.is_some());
        assert_eq!(pushed(&[]), [false, false]);
        assert_eq!(pushed(&[SHARED, ("OTEL_LOGS_EXPORTER", "none")]), [true, false]);
        assert_eq!(pushed(&[SHARED, ("OTEL_SDK_DISABLED", "TRUE")]), [false, false]);
    }
}
