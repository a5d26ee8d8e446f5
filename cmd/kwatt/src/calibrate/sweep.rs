//! `kwatt calibrate sweep`: its flags, and which node they mean.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kwatt_calibrate::{Endpoint, Sweep};
use kwatt_formats::Variables;
use kwatt_model::{BadValue, Span, Watts};

use crate::failure::Misuse;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "A flag may have one dash or two. Every limit that is written is put back.\n\n\
    Examples:\n  \
    sudo kwatt calibrate sweep --write-limits --freq-max-mhz 3000,2400,1800 --out sweep.jsonl\n  \
    kwatt calibrate sweep --emulate-root nodes --node intel-0 --url http://localhost:18080"
)]
pub(crate) struct SweepArgs {
    /// The node's name [default: that of an emulated tree, else the host's]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// The loads, as busy shares of every CPU
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = share)]
    #[arg(default_value = "0,0.2,0.4,0.6,0.8,1")]
    util: Vec<f64>,
    /// The ceilings of the clock
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = megahertz)]
    freq_max_mhz: Vec<f64>,
    /// The power limits of each package
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = power)]
    power_limit_w: Vec<Watts>,
    /// Allow those two lists to be written to the node
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    write_limits: Option<bool>,
    /// How long each setpoint lasts, by the node's clock
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = interval)]
    hold: Span,
    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = interval)]
    period: Span,
    /// The period in which a real CPU is busy for its share and then sleeps
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = interval)]
    duty_period: Span,
    /// The node's sysfs
    #[arg(long, value_name = "DIR", default_value = "/sys")]
    sys_root: PathBuf,
    /// The folder of its stat [default: that of an emulated tree, else /proc]
    #[arg(long, value_name = "DIR")]
    proc_root: Option<PathBuf>,
    /// Find both for --node in the root of `kwatt serve --emulate`
    #[arg(long, value_name = "DIR", requires = "node", conflicts_with_all = ["sys_root", "proc_root"])]
    emulate_root: Option<PathBuf>,
    /// The emulator, which sets an emulated node's load [default: KWATT_URL]
    #[arg(long)]
    url: Option<String>,
    /// A new file; - is stdout
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    out: PathBuf,
}

/// The tree of a node that an emulator has made.
struct Emulated {
    node: String,
    proc_root: PathBuf,
}

pub(super) fn sweep(args: SweepArgs, variables: &Variables) -> Result<()> {
    let writes = !args.freq_max_mhz.is_empty() || !args.power_limit_w.is_empty();
    ensure!(
        !writes || args.write_limits == Some(true),
        Misuse("--freq-max-mhz and --power-limit-w change the node, and so need --write-limits")
    );
    ensure!(
        args.hold >= args.period,
        Misuse("--hold is shorter than --period, so there would be no sample")
    );
    let sys_root = match args.emulate_root.as_ref().zip(args.node.as_ref()) {
        // As text, because that error would bring the exit status of `kwatt exec` with it.
        Some((root, node)) => {
            kwatt_exec::node_folder(root, node).map_err(|it| anyhow!("{it}"))?.join("sys")
        }
        None => args.sys_root,
    };
    let url = args.url.as_deref().or(variables.text("KWATT_URL"));
    let (node, proc_root) = match (Emulated::at(&sys_root, variables), url) {
        (Some(tree), Some(_)) => match args.node {
            Some(node) if node != tree.node => {
                bail!("{} is the tree of node {:?}, not of {node:?}", sys_root.display(), tree.node)
            }
            _ => (tree.node, tree.proc_root),
        },
        (Some(tree), None) => bail!(
            "node {:?} is emulated, and a load on this machine would not reach it: give --url or \
             KWATT_URL",
            tree.node
        ),
        // Otherwise the load would go to the emulator, and the limits to this machine.
        (None, Some(_)) => bail!(
            "--url or KWATT_URL names an emulator, but {} is not the sys of an emulated node: give \
             --emulate-root or --sys-root",
            sys_root.display()
        ),
        (None, None) => (args.node.map_or_else(host_name, Ok)?, "/proc".into()),
    };
    let endpoint = |url: &str| {
        let url = if url.contains("://") { url.into() } else { format!("http://{url}") };
        kwatt_api::token_from(variables).map(|token| Endpoint { url, token })
    };
    let sweep = Sweep {
        node,
        sys_root,
        proc_root: args.proc_root.unwrap_or(proc_root),
        emulator: url.map(endpoint).transpose()?,
        loads: args.util,
        ceilings_mhz: args.freq_max_mhz,
        power_limits: args.power_limit_w,
        hold: args.hold,
        period: args.period,
        duty_period: args.duty_period,
        out: Some(args.out).filter(|out| out != Path::new("-")),
    };
    Ok(sweep.run()?)
}

impl Emulated {
    /// Its `state` lies beside its `sys`, except under `kwatt exec` and in an agent's pod.
    fn at(sys_root: &Path, variables: &Variables) -> Option<Self> {
        let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
        let place = |variable, usual| PathBuf::from(variables.text(variable).unwrap_or(usual));
        let state =
            match identity(&place("HWEMU_SYS_ROOT", "/host-sys")) == Some(identity(sys_root)?) {
                true => place("HWEMU_STATE_ROOT", "/emu/state"),
                false => sys_root.canonicalize().ok()?.with_file_name("state"),
            };
        let marker: serde_json::Value =
            serde_json::from_slice(&fs::read(state.join("hwemu.json")).ok()?).ok()?;
        Some(Self {
            node: marker["node"].as_str()?.into(),
            proc_root: state.with_file_name("proc"),
        })
    }
}

fn host_name() -> Result<String> {
    let name = hostname::get().context("cannot read the host's name: give --node")?;
    Ok(name.to_string_lossy().into_owned())
}

fn share(text: &str) -> Result<f64, BadValue> {
    let share = text.trim().parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or(BadValue { expected: "a share from 0 to 1" })
}

fn megahertz(text: &str) -> Result<f64, BadValue> {
    let mhz = text.trim().parse().ok().filter(|mhz| (100.0..=100_000.0).contains(mhz));
    mhz.ok_or(BadValue { expected: "megahertz from 100 to 100000" })
}

/// RAPL's register ends at 4,095 W, and would keep only the low bits of more.
fn power(text: &str) -> Result<Watts, BadValue> {
    let limit = text.parse().ok().filter(|limit: &Watts| (1.0..=4_095.0).contains(&limit.0));
    limit.ok_or(BadValue { expected: "a power from 1W to 4095W" })
}

fn interval(text: &str) -> Result<Span, BadValue> {
    let span = text.parse().ok().filter(|span| *span >= Span::from_millis(1));
    span.ok_or(BadValue { expected: "a duration of at least 1ms, such as 2s" })
}
