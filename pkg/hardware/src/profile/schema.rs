//! Every key of a profile, schema version 1.

use super::measured::{LOSS, PERCENT};
use super::shape::Shape::{
    self, Figure, Free, Labels, List, Named, PciCode, Quantity, Record, Setting, Switch, Text, Word,
};
use crate::range::Range;

const WHOLE: Shape = Figure(Range::whole(0.0, 1e15));
const AMOUNT: Shape = Figure(Range::new(0.0, 1e9));
const WATTS: Shape = Figure(Range::WATTS.or_zero());
const MICROWATTS: Shape = Figure(Range::whole(0.0, 1e12));
const MEGAHERTZ: Shape = Figure(Range::MEGAHERTZ.or_zero());
const KILOHERTZ: Shape = Figure(Range::whole(1.0, 1e9));
const MILLISECONDS: Shape = Figure(Range::MILLISECONDS);
const FACTOR: Shape = Figure(Range::FACTOR);
const SHARE: Shape = Figure(Range::SHARE);
const WORDS: Shape = List(&Text);
const CLOCK_LIST: Shape = List(&MEGAHERTZ);

macro_rules! record {
    ($($key:tt: $shape:expr),* $(,)?) => { Record(&[$((stringify!($key), $shape)),*]) };
}

pub(super) const PROFILE: Shape = record! {
    schemaVersion: Text, name: Text, description: Text, extends: Free,
    sources: Named(&record! { kind: Text, ref: Text, note: Text }),
    node: NODE, pci: List(&PCI), cpu: CPU, powercap: POWERCAP, cpufreq: CPUFREQ,
    hsmp: record! { layout: Word(&["platform"]), capMaxUW: MICROWATTS, capDefaultUW: MICROWATTS },
    gpus: GPUS, physics: PHYSICS,
};

const NODE: Shape = record! {
    nfd: Text,
    labels: Named(&record! { values: Labels }),
    taints: List(&record! { key: Text, value: Text, effect: Text }),
    capacity: record! {
        cpu: Figure(Range::WHOLE_CORES), memoryKi: Figure(Range::whole(1.0, 1e15)),
    },
    reserved: record! { cpu: Quantity, memory: Quantity },
    extendedResources: Named(&Quantity),
};

const PCI: Shape = record! { class: PciCode, vendor: PciCode, device: PciCode, drm: Text };

const CPU: Shape = record! {
    vendorID: Text, modelName: Text, family: WHOLE, model: WHOLE, stepping: WHOLE,
    sockets: Figure(Range::SOCKETS), diesPerPackage: Figure(Range::whole(1.0, 64.0)),
    coresPerSocket: Figure(Range::WHOLE_CORES), threadsPerCore: Figure(Range::whole(1.0, 16.0)),
    numbering: Text, oneSocketPerVCPU: Switch, hypervisor: Text, cpuMHz: Figure(Range::MEGAHERTZ),
    flags: Free, cpuinfoVerbatim: Text,
};

const POWERCAP: Shape = record! {
    controlTypes: List(&record! {
        name: Word(&["intel-rapl", "intel-rapl-mmio"]), zones: List(&ZONE),
    }),
};

static ZONE: Shape = Record(&ZONE_KEYS);
static ZONE_KEYS: [(&str, Shape); 10] = [
    ("repeat", Word(&["per-package", "per-die", "once"])),
    ("nameFormat", Text),
    ("enabled", Text),
    ("energyUnitNJ", WHOLE),
    ("powerUnitUW", MICROWATTS),
    ("limitBits", Figure(Range::whole(0.0, 64.0))),
    ("maxEnergyRangeUJ", Figure(Range::whole(0.0, 1e19))),
    ("extraFiles", Named(&Text)),
    ("children", List(&ZONE)),
    ("constraints", List(&CONSTRAINT)),
];

const CONSTRAINT: Shape = record! {
    name: Word(&["long_term", "short_term", "peak_power"]),
    powerLimitUW: MICROWATTS, maxPowerUW: MICROWATTS, timeWindowUS: Figure(Range::whole(0.0, 1e12)),
    rejectWrites: Word(&["", "locked", "disabled"]),
};

const CPUFREQ: Shape = record! {
    driver: Text, driverMode: Text, governor: Text, availableGovernors: WORDS,
    policyGrouping: Word(&["per-cpu", "per-core"]),
    cpuinfoMinKHz: KILOHERTZ, cpuinfoMaxKHz: KILOHERTZ, baseKHz: KILOHERTZ,
    availableKHz: List(&KILOHERTZ),
    boost: Text, policyBoost: Text, boostScope: Word(&["global", "per-cpu", "no-turbo"]),
    hwp: Switch, minimal: Switch, epp: record! { available: WORDS, default: Text },
    tunables: Named(&Named(&Text)),
    uncore: record! {
        layout: Word(&["per-die", "per-cluster"]), clustersPerDie: WHOLE,
        initialMinKHz: KILOHERTZ, initialMaxKHz: KILOHERTZ, elc: Text,
    },
};

const GPUS: Shape = record! {
    vendor: Word(&["nvidia", "amd", "intel"]), count: Figure(Range::GPUS), product: Text, pci: PCI,
    limits: record! { minW: WATTS, maxW: WATTS, defaultW: WATTS, currentW: WATTS },
    exposure: Text, labeller: Word(&["gfd", "listed"]), migProfile: Text,
    migDevicesPerGPU: Setting(Range::SLICES), timesliceReplicas: Setting(Range::REPLICAS),
    persistenceMode: Text, architecture: Text, computeCapability: Text, memoryMiB: WHOLE,
    migCapable: Switch, fieldSupport: Named(&Text),
    powerSensor: Word(&["input", "average", "both"]),
    ppt1: Text, vbiosVersion: Text, gfxVersion: Text, secondaryDies: Text,
    tools: List(&record! {
        name: Text, variant: Text,
        requires: List(&record! {
            paths: WORDS, exit: Setting(Range::whole(0.0, 255.0)), stderr: Text,
        }),
    }),
    intel: record! {
        driver: Word(&["i915", "xe"]), powerUnitShift: WHOLE, maxIntervalMS: MILLISECONDS,
    },
    clocks: CLOCKS, dpm: DPM,
    transfer: record! {
        peerLinkGBps: AMOUNT,
        receiverGate: record! {
            enabled: Switch, slowFraction: SHARE, midFraction: SHARE, midPairFraction: SHARE,
        },
    },
};

const CLOCKS: Shape = record! {
    sm: record! {
        minMHz: MEGAHERTZ, maxMHz: MEGAHERTZ, idleMHz: MEGAHERTZ, sustainedMaxMHz: MEGAHERTZ,
    },
    mem: record! { minMHz: MEGAHERTZ, maxMHz: MEGAHERTZ, idleMHz: MEGAHERTZ, runtimeLock: Text },
    idlePState: Text,
    supported: record! { smMHz: CLOCK_LIST, memMHz: CLOCK_LIST, smMaxByMem: Named(&MEGAHERTZ) },
    lockFloorAtIdle: Switch, locksResetOnDeinit: Switch,
};

const PINNED_CLOCKS: Shape =
    record! { sclkMHz: MEGAHERTZ, mclkMHz: MEGAHERTZ, fclkMHz: MEGAHERTZ, socclkMHz: MEGAHERTZ };
const POLICY: Shape = record! { policies: WORDS, default: Text };

const DPM: Shape = record! {
    levels: record! { accept: WORDS, reject: Named(&Text) }, default: Text,
    tables: record! {
        sclk: record! { fine: Switch, minMHz: MEGAHERTZ, maxMHz: MEGAHERTZ },
        mclk: CLOCK_LIST, fclk: CLOCK_LIST, socclk: CLOCK_LIST, pcie: WORDS,
    },
    pstate: record! { standard: PINNED_CLOCKS, peak: PINNED_CLOCKS },
    od: record! { enabled: Switch, writable: Text },
    powerProfiles: record! { modes: WORDS, default: Text },
    pmPolicy: record! { soc_pstate: POLICY, xgmi_plpd: POLICY },
    autoHoldS: AMOUNT, unprivilegedSetIsNoop: Switch,
};

const PHYSICS: Shape = record! {
    cpu: record! {
        model: Word(&["analytic", "catalog-curve", "curve"]), idlePkgW: WATTS, maxPkgW: WATTS,
        curve: List(&record! { loadPct: Figure(PERCENT), serverW: Figure(Range::WATTS) }),
        alphaUtil: FACTOR, betaFreq: FACTOR, knee: SHARE, freqRampMS: MILLISECONDS,
        coreFraction: SHARE, idleGovernorDeltaW: Figure(Range::new(-1e6, 1e6)), eppGain: AMOUNT,
        eppCeilingDrop: SHARE, speed: FACTOR,
    },
    dram: record! { wattsPerSocket: WATTS },
    platform: record! { otherW: WATTS },
    sleep: record! {
        offW: WATTS, shutdownW: WATTS, shutdownMS: MILLISECONDS, bootW: WATTS, bootMS: MILLISECONDS,
    },
    rapl: record! { settleTau: Text, floorW: WATTS },
    hsmp: record! { settleTauMS: MILLISECONDS },
    gpu: record! {
        idleW: WATTS, naturalMaxW: Figure(Range::WATTS), computeGamma: FACTOR, memoryEpsilon: SHARE,
        memoryGamma: FACTOR, capSettleTauMS: MILLISECONDS, telemetryWindowMS: MILLISECONDS,
        clockBeta: AMOUNT, memoryKneeFrac: SHARE, memoryKneeGamma: AMOUNT, dataPathHoldW: WATTS,
        gatingOffIdleW: WATTS, dataPathGamma: SHARE, speed: FACTOR, responses: Named(&RESPONSE),
    },
};

const RESPONSE: Shape = record! {
    naturalW: Figure(Range::WATTS), peakW: Figure(Range::WATTS), floorW: WATTS,
    lowestCapW: Figure(Range::WATTS), loss: Figure(LOSS), lossGamma: FACTOR, fillGamma: FACTOR,
};
