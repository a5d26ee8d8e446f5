//! The variables of emulate mode.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use kwatt_formats::{InputError, Variables};
use kwatt_telemetry::Exporters;
use kwatt_telemetry::otlp::Resource;

/// Where the trees are unless something says otherwise.
pub const USUAL_ROOT: &str = "/var/lib/joulie-hwemu";

const MOST_USUAL_WORKERS: NonZeroUsize = NonZeroUsize::new(12).unwrap();
const NVML_BUILT_AS: &str = "libnvidia_ml.so";

/// How nodes are emulated.
#[derive(Debug)]
pub struct Settings {
    /// The folder of the trees.
    pub root: PathBuf,
    /// Whether they are served through FUSE.
    pub uses_fuse: bool,
    pub(crate) tick: Duration,
    pub(crate) workers: NonZeroUsize,
    /// The program behind the GPU tools, unless it is left out on purpose.
    pub(crate) fakesmi: Option<PathBuf>,
    /// NVML, unless there is none to be found.
    pub(crate) nvml: Option<PathBuf>,
    pub(crate) telemetry: kwatt_telemetry::Settings,
    pub(crate) simulator: Resource,
    pub(crate) exporters: Exporters,
}

impl Settings {
    /// Reads and checks them. Telemetry's files go to `debug_folder` by default.
    pub fn from_variables(variables: &Variables, debug_folder: &Path) -> Result<Self, InputError> {
        const FAKESMI: &str = "SIM_FAKESMI_SOURCE";
        let file = |name| {
            let existing =
                |text: &str| Path::new(text).canonicalize().ok().filter(|it| it.is_file());
            variables.parse(name, "a file that exists", existing)
        };
        let tick = variables.interval("SIM_EMULATE_TICK")?;
        let workers =
            variables.parse("SIM_EMULATE_WORKERS", "a whole number from 0 to 1024", |text| {
                text.parse().ok().filter(|count| *count <= 1_024)
            })?;
        let cpus = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let program = env::current_exe().ok();
        Ok(Self {
            root: variables.path("SIM_HWEMU_ROOT").unwrap_or_else(|| USUAL_ROOT.into()),
            uses_fuse: variables.switch("SIM_HWEMU_FUSE")? == Some(true),
            tick: tick.map_or(Duration::from_secs(1), |it| it.as_duration()),
            workers: workers.and_then(NonZeroUsize::new).unwrap_or(cpus.min(MOST_USUAL_WORKERS)),
            nvml: file("SIM_NVML_LIBRARY")?.or_else(|| nvml_near(program.as_ref()?)),
            fakesmi: file(FAKESMI)?.or(program).filter(|_| !variables.is_blank(FAKESMI)),
            telemetry: kwatt_telemetry::Settings::from_variables(variables, debug_folder)?,
            simulator: Resource::from_variables(variables),
            exporters: Exporters::from_variables(variables)?,
        })
    }
}

/// Where `cargo build`, `cargo test` and an installation put it.
fn nvml_near(program: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let places = ["", "deps", "../lib"].map(|place| folder.join(place).join(NVML_BUILT_AS));
    places.into_iter().find(|library| library.is_file())
}
