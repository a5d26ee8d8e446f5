//! A whole server inside the process: its routes over loopback, and its nodes' GPU tools.

use std::future::pending;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{fs, thread};

use anyhow::Result;
use kwatt_emulate::{Nodes, Running};
use kwatt_formats::Variables;
use kwatt_live::{Clock, Origin, Runs, Site};
use kwatt_sched::Backfill;
use tokio::net::TcpListener;
use tokio::runtime::Builder;

use crate::cluster::{HOSTS, RESOLVER};
use crate::{replay, scratch};

const EMULATED: &str = "
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: emulated}
spec:
  pools:
    - {name: nvidia, profile: nvidia-l40s-4gpu, count: 1}
    - {name: radeon, profile: amd-radeon-pro-w7900-4gpu, count: 1}
";

struct Server {
    address: SocketAddr,
    folder: PathBuf,
    _emulator: Running,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().expect("the server starts"));

impl Server {
    fn start() -> Result<Self> {
        let folder = scratch::folder("server");
        let [root, debug] = ["nodes", "debug"].map(|it| folder.join(it).display().to_string());
        let variables = Variables::from_iter([
            ("SIM_HWEMU_ROOT", &*root),
            ("SIM_DEBUG_PERSIST_DIR", &*debug),
            ("SIM_DEBUG_SNAPSHOT_INTERVAL", "1h"),
            ("SIM_FAKESMI_SOURCE", ""),
            ("SIM_OTEL_FILE_DIR", ""),
        ]);
        let cluster = RESOLVER.parse_cluster("emulated", EMULATED)?;
        let emulation = kwatt_emulate::Settings::from_variables(&variables, debug.as_ref())?;
        let mut nodes = Nodes::open(emulation, &cluster)?;

        let clock = Clock::starting_now();
        let mut site = Site::new(clock.start(), cluster.facility);
        nodes.join(&mut site);
        HOSTS.iter().for_each(|host| site.set_node(host.clone(), Origin::File));
        site.mark_ready();
        // Only a site whose orders are taken starts a run.
        site.take_orders(0);

        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (site, _task) = runtime.block_on(async { kwatt_live::start(site, clock) });
        let emulator = nodes.start(site.clone(), false)?;
        let recorded = replay::settings(Backfill::FirstFit);
        let runs = Runs::new(site.clone(), folder.join("runs"), &variables, recorded, 1.0)?;
        let served = kwatt_api::Served {
            more_routes: kwatt_extender::routes(site.clone()),
            site,
            runs: Some(runs.clone()),
            emulator: Some(emulator.emulator().clone()),
        };
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        let settings = kwatt_api::Settings::from_variables(&variables)?;
        runtime.spawn(async move { runs.keep_files().await });
        thread::spawn(move || {
            runtime.block_on(kwatt_api::serve(listener, served, settings, pending()))
        });
        Ok(Self { address, folder, _emulator: emulator })
    }

    fn status_of(&self, method_and_path: &str, body: &[u8]) -> Result<u16> {
        let length = body.len();
        let head = format!(
            "{method_and_path} HTTP/1.1\r\nHost: kwatt\r\nConnection: close\r\n\
             Content-Length: {length}\r\n\r\n"
        );
        let mut stream = TcpStream::connect(self.address)?;
        stream.write_all(&[head.as_bytes(), body].concat())?;
        let mut opening = *b"HTTP/1.1 200";
        stream.read_exact(&mut opening)?;
        // A server that has not read the body resets the connection.
        let _ = stream.read_to_end(&mut Vec::new());
        Ok(str::from_utf8(&opening[9..])?.parse()?)
    }
}

/// A line with the method and the path, and then the body.
pub(crate) fn http(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let line = String::from_utf8_lossy(parts.next().unwrap_or_default());
    // A clean-up waits for Kubernetes, and a blank line is no request yet.
    if line.contains("finish") || line.contains(char::is_control) {
        return false;
    }
    let body = parts.next().unwrap_or_default();
    // After a malformed path, hyper takes this for a client of HTTP/2, and hangs up on it.
    if body.starts_with(b"PRI * HTTP/2.0") {
        return false;
    }
    let status = SERVER.status_of(&line, body).expect("it answers");
    assert!(status < 500, "it answers {status}");
    if status == 201 {
        assert_eq!(SERVER.status_of("POST /sim/v1/runs/current/finish", b"").ok(), Some(200));
        let _ = fs::remove_dir_all(SERVER.folder.join("runs"));
    }
    status < 300
}

/// A command line, with a line for each word.
pub(crate) fn gpu_tools(input: &[u8]) -> bool {
    let words = Vec::from_iter(String::from_utf8_lossy(input).lines().map(String::from));
    let Some((tool, arguments)) = words.split_first() else { return false };
    // These write to any path, or go on for ever.
    let is_barred = |word: &String| {
        let flag = word.split('=').next().unwrap_or_default();
        ["-f", "--filename", "-l", "--loop", "-lms", "--loop-ms"].contains(&flag)
    };
    let node = match tool.as_str() {
        "nvidia-smi" if arguments.iter().any(is_barred) => return false,
        "nvidia-smi" => "nodes/nvidia-0",
        _ => "nodes/radeon-0",
    };
    kwatt_smi::fuzzing::run(tool, arguments, &SERVER.folder.join(node)) == 0
}
