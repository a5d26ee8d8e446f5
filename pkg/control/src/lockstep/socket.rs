//! The listening socket and its connections, behind calls that block. Each connection has a thread.

use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;
use std::{fs, thread};

use socket2::Socket as Stream;

use super::Endpoint;
use super::protocol::{Reply, Request};
use super::zmtp::{self, Incoming};

const MOST_CONNECTIONS: usize = 256;
/// How long a client may take to greet, or to make room for a reply.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

type Call = (Client, Result<Request, String>);

/// The way back to the sender of a request.
#[derive(Debug)]
pub(super) struct Client {
    connection: Weak<Connection>,
    envelope: Vec<u8>,
}

#[derive(Debug)]
struct Connection {
    stream: Stream,
    /// Keeps the answer to a heartbeat out of a reply.
    writing: Mutex<()>,
}

pub(super) struct Socket {
    listener: Arc<Stream>,
    calls: Receiver<Call>,
    /// With the port that was chosen.
    pub(super) address: Endpoint,
}

impl Socket {
    pub(super) fn bind(endpoint: &Endpoint) -> io::Result<Self> {
        let listener = Arc::new(endpoint.listen()?);
        let address = listener.local_addr()?.as_socket().map_or(endpoint.clone(), Endpoint::from);
        let (caller, calls) = mpsc::sync_channel(MOST_CONNECTIONS);
        let watched = Arc::downgrade(&listener);
        thread::Builder::new().name("lockstep".into()).spawn(move || accept(&watched, &caller))?;
        Ok(Self { listener, calls, address })
    }

    /// The next request, if one comes within `patience`.
    pub(super) fn receive(&self, patience: Duration) -> Option<Call> {
        self.calls.recv_timeout(patience).ok()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // This wakes the thread that accepts.
        let _ = self.listener.shutdown(Shutdown::Both);
        if let Endpoint::Ipc(path) = &self.address {
            let _ = fs::remove_file(path);
        }
    }
}

impl Client {
    /// A reply to a client that has gone is dropped.
    pub(super) fn send(self, reply: &Reply<'_>) {
        if let (Some(connection), Ok(json)) = (self.connection.upgrade(), serde_json::to_vec(reply))
        {
            connection.write(&[self.envelope, zmtp::last_frame(&json)].concat());
        }
    }
}

impl Connection {
    /// A client that has stopped reading is cut off.
    fn write(&self, bytes: &[u8]) {
        let _alone = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        if (&self.stream).write_all(bytes).is_err() {
            let _ = self.stream.shutdown(Shutdown::Both);
        }
    }
}

fn accept(listener: &Weak<Stream>, caller: &SyncSender<Call>) {
    let mut open = Vec::<thread::JoinHandle<_>>::new();
    while let Some(accepted) = listener.upgrade().map(|listener| listener.accept()) {
        open.retain(|thread| !thread.is_finished());
        match accepted {
            Ok((stream, _peer)) if open.len() < MOST_CONNECTIONS => {
                let caller = caller.clone();
                open.extend(thread::Builder::new().spawn(move || converse(stream, &caller)));
            }
            // ZeroMQ connects again by itself.
            Ok(_one_too_many) => {}
            Err(_) => thread::sleep(PAUSE_AFTER_FAILURE),
        }
    }
}

/// A connection that breaks is the client's business, so nobody reads the error.
fn converse(stream: Stream, caller: &SyncSender<Call>) -> io::Result<()> {
    // Only TCP has the option.
    let _ = stream.set_tcp_nodelay(true);
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    zmtp::greet(&mut &stream, &mut &stream)?;
    stream.set_read_timeout(None)?;

    let connection = Arc::new(Connection { stream, writing: Mutex::default() });
    let mut from = BufReader::new(&connection.stream);
    loop {
        match zmtp::receive(&mut from)? {
            Incoming::Ping(pong) => connection.write(&pong),
            Incoming::Request { envelope, body } => {
                let client = Client { connection: Arc::downgrade(&connection), envelope };
                let request = body.and_then(|body| Request::parse(&body));
                caller.send((client, request)).map_err(|_| io::ErrorKind::BrokenPipe)?;
            }
        }
    }
}
