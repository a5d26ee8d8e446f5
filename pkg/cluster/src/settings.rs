//! What a cluster is to consist of.

use std::collections::BTreeMap;
use std::str::FromStr;

use kwatt_http::Uri;

use crate::Fleet;

/// The choices of `kwatt cluster up`.
#[derive(Debug)]
pub struct Settings {
    /// What the scheduler consults, if anything.
    pub extender: Option<Extender>,
    /// Without it there is only a control plane: no kwatt, CRDs or Nodes.
    pub simulator: Option<Simulator>,
}

/// The `kwatt serve` of a cluster.
#[derive(Debug)]
pub struct Simulator {
    /// Its Nodes.
    pub fleet: Fleet,
    /// Flags beyond those that tie it to the cluster.
    pub flags: Vec<String>,
    /// Its environment, likewise.
    pub variables: BTreeMap<String, String>,
    /// Whether, and how, the Nodes are emulated. They must then be those of a ClusterSpec.
    pub emulation: Option<Emulation>,
}

/// What goes with emulated nodes.
#[derive(Debug)]
pub struct Emulation {
    /// What runs on each of them.
    pub agent: Option<Agent>,
}

/// A program of the user's.
#[derive(Debug)]
pub struct Agent {
    /// Its name and its arguments.
    pub words: Vec<String>,
    /// Its environment, but for what ties it to the cluster and the node.
    pub variables: BTreeMap<String, String>,
}

/// A scheduler extender that answers `filter` and `prioritize` with node names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extender {
    /// That of the cluster's own kwatt.
    Builtin,
    /// The one below this URL.
    At(String),
}

impl FromStr for Extender {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_web = |url: Uri| matches!(url.scheme_str(), Some("http" | "https"));
        match text {
            "builtin" => Ok(Self::Builtin),
            url if url.parse().is_ok_and(is_web) => Ok(Self::At(url.to_owned())),
            _ => Err("expected builtin, or a URL such as http://127.0.0.1:8888"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extender_is_builtin_or_a_web_address() {
        assert_eq!("builtin".parse(), Ok(Extender::Builtin));
        assert_eq!("http://127.0.0.1:1/x".parse(), Ok(Extender::At("http://127.0.0.1:1/x".into())));
        for text in ["", "built-in", "127.0.0.1:8888", "ftp://127.0.0.1", "http://", "http://a b"] {
            assert!(text.parse::<Extender>().is_err(), "{text}");
        }
    }
}
