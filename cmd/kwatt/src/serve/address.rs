//! Where the server listens.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Context, Result};
use kwatt_formats::{InputError, Variables};
use kwatt_model::BadValue;
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 18080;
const EXPECTED: &str = "HOST:PORT or :PORT, such as 127.0.0.1:18080";

#[derive(Debug, Clone)]
pub(super) struct Address {
    /// Empty for every interface.
    host: String,
    port: u16,
}

impl FromStr for Address {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        Self::parse(text).ok_or(BadValue { expected: EXPECTED })
    }
}

impl Address {
    /// The flag, or the variable, or the default. Only in a pod does that reach beyond loopback.
    pub(super) fn choose(flag: Option<Self>, variables: &Variables) -> Result<Self, InputError> {
        let in_pod = variables.text("KUBERNETES_SERVICE_HOST").is_some();
        let default =
            Self { host: if in_pod { "" } else { "127.0.0.1" }.into(), port: DEFAULT_PORT };
        Ok(flag.or(variables.parse("SIM_ADDR", EXPECTED, Self::parse)?).unwrap_or(default))
    }

    fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':').filter(|(host, _)| !host.contains('/'))?;
        Some(Self { host: host.trim_matches(['[', ']']).to_owned(), port: port.parse().ok()? })
    }

    pub(super) async fn listen(&self) -> Result<TcpListener> {
        let Self { host, port } = self;
        let listener = if host.is_empty() {
            // The first takes IPv4 as well. The second is for a machine without IPv6.
            let any: [IpAddr; 2] = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
            TcpListener::bind(any.map(|ip| SocketAddr::new(ip, *port)).as_slice()).await
        } else {
            TcpListener::bind((host.as_str(), *port)).await
        };
        listener.with_context(|| format!("cannot listen on {host}:{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_beats_the_variable_and_only_a_pod_defaults_to_every_interface() {
        let choose = |flag: Option<&str>, variables: &[(&str, &str)]| {
            let flag = flag.map(str::parse).transpose().ok()?;
            let address = Address::choose(flag, &variables.iter().copied().collect());
            address.ok().map(|Address { host, port }| format!("{host} {port}"))
        };
        assert_eq!(choose(None, &[]).unwrap(), "127.0.0.1 18080");
        assert_eq!(choose(None, &[("KUBERNETES_SERVICE_HOST", "cluster")]).unwrap(), " 18080");
        assert_eq!(choose(None, &[("SIM_ADDR", ":81")]).unwrap(), " 81");
        assert_eq!(choose(Some("[::1]:0"), &[("SIM_ADDR", ":81")]).unwrap(), "::1 0");
        assert_eq!(choose(Some(":81"), &[("SIM_ADDR", "nowhere")]), None);
        for text in ["", "8080", "host:", ":65536", "http://host:80"] {
            assert_eq!(choose(Some(text), &[]), None, "{text}");
        }
    }
}
