//! A profile's figures as the device equations take them. What it leaves out is as on a label node.

use kwatt_formats::InputError;
use kwatt_model::{Span, Watts};
use kwatt_physics::{CapRange, CpuModel, Defaulted, GpuModel, Hardware, Rating};

use super::{clocks, measured};
use crate::catalog::Catalog;
use crate::facts::Facts;
use crate::model::Model;
use crate::range::{Range, milliseconds};
use crate::settings::{Number, Settings};
use crate::yaml::Field;

/// The lowest clock as a share of the highest, where a profile has no cpufreq.
const LOWEST_CLOCK_SHARE: f64 = 0.35;
const LOWEST_GPU_CAP: Watts = Watts(1.0);

pub(super) fn hardware(
    root: &Field<'_>,
    facts: Facts<'_>,
    catalog: &Catalog,
    settings: &Settings,
) -> Result<Hardware, InputError> {
    let model = Model::new(catalog, settings, facts);
    let Hardware { cpu, mut gpu, gpu_count, mut identity, .. } = model.hardware();
    let sockets = facts.sockets.unwrap_or(cpu.sockets);
    let name = format!("profile:{}", root.get("name").text()?);
    if gpu_count > 0 {
        gpu = read_gpu(root, &gpu)?;
        gpu.peer_link = clocks::peer_link(&root.get("gpus.transfer"), settings.receiver_gate)?;
        identity.gpu_vendor = model.vendor().name().to_owned();
        let listed = catalog.gpus.find(facts.gpu_model);
        identity.gpu_product = listed.map_or(facts.gpu_model, |gpu| &gpu.key).to_owned();
        identity.gpu_provenance.clone_from(&name);
    }
    let dram = watts(root, "physics.dram.wattsPerSocket")?.unwrap_or_default() * f64::from(sockets);
    let platform = dram + watts(root, "physics.platform.otherW")?.unwrap_or_default();

    let mut cpu = CpuModel { sockets, curve: Vec::new(), ..cpu };
    let rest = platform + gpu.idle * f64::from(gpu_count);
    identity.cpu_curve_source = read_load(root, &mut cpu, rest)?;
    read_clocks(root, &mut cpu)?;
    read_cap(root, &mut cpu)?;
    cpu.scaling = Some(clocks::scaling(root, &cpu, facts.cores().floor())?.into());
    if cpu.is_governed() && root.get("physics.cpu.model").text()? == "curve" {
        let expected = "performance, as a measured curve includes what the governor does";
        return Err(root.get("cpufreq.governor").refuse(expected));
    }
    if let Some(settling) = settings.get(Number::CpuSettling) {
        cpu.cap.settling = milliseconds(settling);
    }

    (identity.class, identity.cpu_provenance) = (name.clone(), name);
    identity.cpu_proxy_from.clear();
    identity.cpu_driver = root.get("cpufreq.driver").text()?.to_owned();
    identity.cpu_socket_cap = Watts(cpu.cap.max.0 / f64::from(sockets));
    identity.defaulted = Defaulted::default();

    let mut hardware =
        model.cooled(Hardware { cpu, gpu, gpu_count, platform, sleep: None, identity });
    (hardware.cpu.thermal.throttle, hardware.gpu.thermal.throttle) = (None, None);
    let keys = ["offW", "shutdownW", "shutdownMS", "bootW", "bootMS"];
    let [a, b, c, d, e] = keys.map(|key| root.get("physics.sleep").get(key).figure());
    crate::sleep::amend(&mut hardware, [a?, b?, c?, d?, e?]);
    Ok(hardware)
}

/// Reads how power follows load, and gives the source of the curve if there is one. The `rest`
/// is what a node without GPU work draws besides its packages.
fn read_load(root: &Field<'_>, cpu: &mut CpuModel, rest: Watts) -> Result<String, InputError> {
    let (physics, sockets) = (root.get("physics.cpu"), f64::from(cpu.sockets));
    cpu.alpha = physics.get("alphaUtil").figure()?.unwrap_or(cpu.alpha);
    cpu.beta = physics.get("betaFreq").figure()?.unwrap_or(cpu.beta);
    cpu.speed = physics.get("speed").figure()?.unwrap_or(cpu.speed);
    cpu.floor = watts(root, "physics.rapl.floorW")?.unwrap_or_default() * sockets;
    let model = physics.get("model").text()?;
    if model == "curve" {
        cpu.curve = measured::package_curve(&physics.get("curve"), rest)?;
        (cpu.idle, cpu.peak) = (cpu.curve[0].power, cpu.full_load());
        return Ok(format!("profile:{}", root.get("name").text()?));
    }
    if model == "catalog-curve" {
        // A replaced catalog must not change what a profile means.
        let (catalog, name) = (Catalog::built_in()?, root.get("cpu.modelName"));
        let listed = catalog.cpus.find(name.text()?);
        cpu.curve = listed.map(|listed| listed.curve(cpu.sockets)).unwrap_or_default();
        let (Some(listed), Some(first)) = (listed, cpu.curve.first()) else {
            return Err(name.refuse("a CPU with a curve in the built-in catalog"));
        };
        (cpu.idle, cpu.peak) = (first.power, cpu.full_load());
        return Ok(listed.curve_source.clone());
    }
    let idle = watts(&physics, "idlePkgW")?.unwrap_or_default();
    let peak = watts(&physics, "maxPkgW")?.unwrap_or_default();
    if peak < idle {
        return Err(physics.get("maxPkgW").refuse(format_args!("at least idlePkgW, {idle}")));
    }
    (cpu.idle, cpu.peak) = (idle * sockets, peak * sockets);
    Ok(String::new())
}

fn read_clocks(root: &Field<'_>, cpu: &mut CpuModel) -> Result<(), InputError> {
    let (min, max) = (root.get("cpufreq.cpuinfoMinKHz"), root.get("cpufreq.cpuinfoMaxKHz"));
    let knee = root.get("physics.cpu.knee").figure()?.unwrap_or(cpu.knee_mhz / cpu.max_mhz);
    let fixed = root.get("cpu.cpuMHz").figure()?.unwrap_or(cpu.max_mhz);
    cpu.max_mhz = max.figure()?.map_or(fixed, |khz| khz / 1e3);
    cpu.min_mhz = min.figure()?.map_or(cpu.max_mhz * LOWEST_CLOCK_SHARE, |khz| khz / 1e3);
    cpu.knee_mhz = knee * cpu.max_mhz;
    cpu.ramp = span(root, "physics.cpu.freqRampMS")?.unwrap_or(cpu.ramp);
    match cpu.min_mhz <= cpu.max_mhz {
        true => Ok(()),
        false => Err(min.refuse("at most cpuinfoMaxKHz")),
    }
}

/// The cap is RAPL's long-term limit, else HSMP's, else one that never binds.
fn read_cap(root: &Field<'_>, cpu: &mut CpuModel) -> Result<(), InputError> {
    let full_load = cpu.full_load();
    cpu.cap = CapRange { min: Watts::ZERO, max: full_load, initial: full_load, ..cpu.cap };
    cpu.rating = Rating::Unrated;
    let fixed_settling = match root.get("physics.rapl.settleTau") {
        field if ["", "timeWindow"].contains(&field.text()?) => None,
        field => field.parse(str::parse::<Span>)?,
    };
    let sockets = f64::from(cpu.sockets);
    let hsmp = Limit::read(&root.get("hsmp"), ["capDefaultUW", "capMaxUW"], sockets)?;
    if let Some((limit, constraint)) = long_term_limit(root, sockets)? {
        let window = constraint.get("timeWindowUS").figure()?.map(|us| milliseconds(us / 1e3));
        (cpu.cap.initial, cpu.cap.max) = (limit.initial, limit.max);
        cpu.cap.settling = fixed_settling.or(window).unwrap_or(cpu.cap.settling);
        if constraint.get("rejectWrites").text()?.is_empty() {
            cpu.rating = Rating::PowerLimit;
        }
    } else if let Some(limit) = hsmp {
        (cpu.cap.initial, cpu.cap.max) = (limit.initial, limit.max);
        cpu.cap.settling = span(root, "physics.hsmp.settleTauMS")?.unwrap_or(cpu.cap.settling);
    }
    Ok(())
}

/// A power limit of all packages together.
struct Limit {
    initial: Watts,
    max: Watts,
}

impl Limit {
    /// `copies` of the limit under the two keys, in microwatts. Each stands in for the other.
    fn read(field: &Field<'_>, keys: [&str; 2], copies: f64) -> Result<Option<Self>, InputError> {
        let [initial, max] = keys.map(|key| {
            let microwatts = field.get(key).figure()?.filter(|microwatts| *microwatts > 0.0);
            Ok::<_, InputError>(microwatts.map(|microwatts| Watts(microwatts / 1e6) * copies))
        });
        let (initial, max) = (initial?, max?);
        Ok(max.or(initial).map(|max| Self { initial: initial.unwrap_or(max).min(max), max }))
    }
}

/// The tightest long-term limit on the packages, with its constraint.
fn long_term_limit<'a>(
    root: &Field<'a>,
    sockets: f64,
) -> Result<Option<(Limit, Field<'a>)>, InputError> {
    let dies = root.get("cpu.diesPerPackage").figure()?.unwrap_or(1.0);
    let mut limits = Vec::new();
    for control_type in root.get("powercap.controlTypes").items()? {
        for zone in control_type.get("zones").items()? {
            let copies = match zone.get("repeat").text()? {
                _ if !zone.get("nameFormat").text()?.starts_with("package") => continue,
                "per-package" => sockets,
                "per-die" => sockets * dies,
                _ => 1.0,
            };
            for constraint in zone.get("constraints").items()? {
                if constraint.get("name").text()? == "long_term" {
                    let limit = Limit::read(&constraint, ["powerLimitUW", "maxPowerUW"], copies)?;
                    limits.extend(limit.map(|limit| (limit, constraint)));
                }
            }
        }
    }
    Ok(limits.into_iter().min_by(|(a, _), (b, _)| a.initial.0.total_cmp(&b.initial.0)))
}

fn read_gpu(root: &Field<'_>, base: &GpuModel) -> Result<GpuModel, InputError> {
    let (limits, physics) = (root.get("gpus.limits"), root.get("physics.gpu"));
    let max = limits.get("maxW").required_number(Range::WATTS)?;
    let min = limits.get("minW").number(Range::new(0.0, max))?.unwrap_or(0.0);
    let default = limits.get("defaultW").number(Range::new(min, max))?;
    let current = limits.get("currentW").number(Range::new(min, max))?;
    let (min, max) = (Watts(min).max(LOWEST_GPU_CAP).min(Watts(max)), Watts(max));
    let peak = watts(&physics, "naturalMaxW")?.unwrap_or(max);
    let figure = |key| physics.get(key).figure();
    Ok(GpuModel {
        idle: Watts(physics.get("idleW").required_number(Range::new(0.0, peak.0))?),
        peak,
        cap: CapRange {
            min,
            max,
            initial: current.or(default).map_or(max, Watts).max(min),
            settling: span(&physics, "capSettleTauMS")?.unwrap_or(base.cap.settling),
        },
        compute_gamma: figure("computeGamma")?.unwrap_or(base.compute_gamma),
        memory_epsilon: figure("memoryEpsilon")?.unwrap_or(base.memory_epsilon),
        memory_gamma: figure("memoryGamma")?.unwrap_or(base.memory_gamma),
        heeds_sensitivity: true,
        window: span(&physics, "telemetryWindowMS")?.unwrap_or(base.window),
        speed: figure("speed")?.unwrap_or(base.speed),
        clocks: clocks::gpu_clocks(&physics, base.clocks)?,
        responses: measured::responses(&physics.get("responses"))?,
        ..base.clone()
    })
}

fn watts(field: &Field<'_>, keys: &str) -> Result<Option<Watts>, InputError> {
    Ok(field.get(keys).figure()?.map(Watts))
}

fn span(field: &Field<'_>, keys: &str) -> Result<Option<Span>, InputError> {
    Ok(field.get(keys).figure()?.map(milliseconds))
}
