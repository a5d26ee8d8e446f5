//! Where the server listens.

use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs, io};

use kwatt_model::BadValue;
use socket2::Socket;

/// A ZeroMQ address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endpoint {
    /// `ipc://PATH`.
    Ipc(PathBuf),
    /// `tcp://HOST:PORT`. The host `*` is every interface, and the port 0 any that is free.
    Tcp(String, u16),
}

impl FromStr for Endpoint {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let parse = || match text.split_once("://")? {
            ("ipc", path) if !path.is_empty() => Some(Self::Ipc(path.into())),
            ("tcp", address) => {
                let (host, port) = address.rsplit_once(':').filter(|(host, _)| !host.is_empty())?;
                Some(Self::Tcp(host.into(), port.parse().ok()?))
            }
            _ => None,
        };
        parse().ok_or(BadValue { expected: "ipc://PATH or tcp://HOST:PORT" })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ipc(path) => write!(f, "ipc://{}", path.display()),
            Self::Tcp(host, port) => write!(f, "tcp://{host}:{port}"),
        }
    }
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        match address {
            SocketAddr::V4(it) => Self::Tcp(it.ip().to_string(), it.port()),
            SocketAddr::V6(it) => Self::Tcp(format!("[{}]", it.ip()), it.port()),
        }
    }
}

impl Endpoint {
    pub(super) fn listen(&self) -> io::Result<Socket> {
        match self {
            Self::Ipc(path) => {
                remove_stale_socket(path)?;
                Ok(UnixListener::bind(path)?.into())
            }
            Self::Tcp(host, port) => {
                let host = if host == "*" { "0.0.0.0" } else { host };
                Ok(TcpListener::bind(format!("{host}:{port}"))?.into())
            }
        }
    }
}

/// Removes a socket that a killed server left at `path`. Anything else there is an error.
fn remove_stale_socket(path: &Path) -> io::Result<()> {
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    if !found.file_type().is_socket() {
        return Err(io::Error::other("a file that is not a socket is there, and is left as it is"));
    }
    match UnixStream::connect(path) {
        Ok(_) => Err(io::Error::other("another program listens there")),
        Err(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(cause) => Err(cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_they_are_written() {
        for text in ["ipc:///tmp/a b", "ipc://s", "tcp://127.0.0.1:0", "tcp://[::1]:5555"] {
            assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), text);
        }
        for text in ["", "ipc://", "tcp://host", "tcp://:1", "tcp://host:65536", "inproc://a"] {
            assert!(text.parse::<Endpoint>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_socket_that_nobody_listens_on_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let [socket, file, link] = ["socket", "file", "link"].map(|name| folder.path().join(name));
        let listen = |path: &Path| Endpoint::Ipc(path.into()).listen();

        let first = listen(&socket).unwrap();
        assert!(listen(&socket).unwrap_err().to_string().contains("another program"));
        drop(first);
        listen(&socket).unwrap();

        fs::write(&file, "precious").unwrap();
        std::os::unix::fs::symlink(&socket, &link).unwrap();
        for path in [&file, &link] {
            assert!(listen(path).unwrap_err().to_string().contains("not a socket"));
        }
        assert_eq!(fs::read_to_string(file).unwrap(), "precious");
        assert!(link.is_symlink());
    }
}
