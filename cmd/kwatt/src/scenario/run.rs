//! `kwatt scenario run`: from flags and a variant to the stage on which that is played.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use kwatt_engine::{Caps, Settings};
use kwatt_formats::Variables;
use kwatt_scenario::{Policy, Valid, Variant};
use kwatt_scenario_run::{Given, Session, Stage, Tools};
use kwatt_sched::{Backfill, Priority, Rules};

use super::{NOT_CARRIED_OUT, PlanArgs, Rigour, conclude};
use crate::power::{self, PolicyName};
use crate::{cluster, console, serve};

#[derive(Debug, clap::Args)]
#[command(after_help = "Without --standalone or --kubeconfig, each variant gets a cluster of its \
    own.\n\nExamples:\n  \
    kwatt scenario run simcluster/scenarios/cap-cost.yaml --standalone --out cap-cost\n  \
    kwatt scenario run simcluster/scenarios/smoke.yaml --speed 60\n  \
    kwatt scenario run simcluster/scenarios/smoke.yaml --kubeconfig lab/kubeconfig")]
pub(crate) struct RunArgs {
    #[command(flatten)]
    plan: PlanArgs,
    /// Play it in virtual time, without Kubernetes
    #[arg(long, conflicts_with_all = ["kubeconfig", "url", "joulie_chart", "speed", "prometheus"])]
    standalone: bool,
    /// Play it on this cluster, which has kwatt and the Nodes already
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Where that kwatt listens [default: the file `url` beside the kubeconfig, or its Service]
    #[arg(long, value_name = "KWATT", requires = "kubeconfig", value_parser = plain_http)]
    url: Option<String>,
    /// The Helm chart of that cluster's Joulie, with which the joulie block is applied
    #[arg(long, value_name = "CHART", requires = "kubeconfig")]
    joulie_chart: Option<PathBuf>,
    /// Simulated seconds in a real second [default: SIM_SPEED, or 1; a given cluster's own]
    #[arg(long, value_name = "X", value_parser = serve::speed)]
    speed: Option<f64>,
    /// Play only this variant; may be repeated
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    /// The Prometheus for promql checks and captures [default: start the one on PATH]
    #[arg(long, value_name = "URL", value_parser = plain_http)]
    prometheus: Option<String>,
    #[command(flatten)]
    rigour: Rigour,
}

pub(super) fn run(args: &RunArgs, variables: &Variables) -> Result<()> {
    let valid = args.plan.source.read(variables)?;
    let all = &valid.scenario.variants;
    args.check_variants(all)?;
    // All settings are checked before anything is written or started.
    let stage = |variant| args.wants(variant).then(|| args.stage(&valid, variant, variables));
    let stages: Vec<_> = all.iter().map(|it| stage(it).transpose()).collect::<Result<_>>()?;
    let plays_all = stages.iter().all(Option::is_some);

    let (out, plan) = args.plan.write(&valid)?;
    console::tell(format_args!("{valid}\n{plan}"));
    if plan.is_refused() {
        return conclude(NOT_CARRIED_OUT);
    }
    let session = Session::begin(&valid, &out)?;
    session.log(format_args!("{valid}\n{plan}"));
    let mut played = Vec::new();
    for (planned, stage) in plan.variants.iter().zip(stages) {
        let Some(stage) = stage else { continue };
        session.play(planned, stage)?;
        played.push(planned.folder.path());
    }

    let mut code = 0;
    for folder in if plays_all { vec![out.as_path()] } else { played } {
        let evaluation = kwatt_scenario::evaluate(folder, args.rigour.into())?;
        session.log(&evaluation);
        console::print(format_args!("{}\n\n", evaluation.to_string().trim_end()))?;
        code = code.max(evaluation.exit_code());
    }
    console::print(format_args!("Results    {}\n", out.display()))?;
    conclude(code)
}

impl RunArgs {
    fn check_variants(&self, all: &[Variant]) -> Result<()> {
        let names: Vec<_> = all.iter().filter_map(|variant| variant.name.as_deref()).collect();
        match self.variants.iter().find(|name| !names.contains(&name.as_str())) {
            Some(name) if names.is_empty() => bail!("--variant is {name:?}, but there are none"),
            Some(name) => bail!("--variant is {name:?}, expected one of {}", names.join(", ")),
            None => Ok(()),
        }
    }

    fn wants(&self, variant: &Variant) -> bool {
        self.variants.is_empty() || variant.name.iter().any(|name| self.variants.contains(name))
    }

    fn stage(&self, valid: &Valid, variant: &Variant, variables: &Variables) -> Result<Stage> {
        let variables = self.variables_of(valid, variant, variables);
        let settings = settings(variant, &variables)?;
        if self.standalone {
            return Ok(Stage::Standalone(Box::new(settings), variables));
        }
        let tools = Tools {
            token: kwatt_api::token_from(&variables)?,
            prometheus: self.prometheus.clone(),
        };
        if let Some(kubeconfig) = self.kubeconfig.clone() {
            let (url, joulie_chart) = (self.url.clone(), self.joulie_chart.clone());
            return Ok(Stage::Given(
                Given { kubeconfig, url, speed: self.speed, joulie_chart },
                tools,
            ));
        }
        let mut simulator =
            cluster::simulator_for(&valid.cluster_file, self.speed, policy(variant), &variables)?;
        let Caps { cpu, gpu } = settings.caps;
        ensure!(
            simulator.emulation.is_none()
                || (cpu.or(gpu).is_none() && variant.kwatt.power_policy == Policy::None),
            "SIM_EMULATE is true, so the nodes' limits are their agents' to set, and not those of \
             a kwatt block"
        );
        simulator.flags.extend(cpu.map(|cap| format!("--cpu-cap={cap}")));
        simulator.flags.extend(gpu.map(|cap| format!("--gpu-cap={cap}")));
        let extender = variant.kwatt.extender.as_ref().map(|it| it.to_string().parse());
        let extender = extender.transpose().map_err(anyhow::Error::msg)?;
        let cluster = kwatt_cluster::Settings { extender, simulator: Some(simulator) };
        Ok(Stage::Own(Box::new(cluster), tools))
    }

    /// The variant's variables over the caller's. Metrics are written as often as twins are sampled.
    fn variables_of(&self, valid: &Valid, variant: &Variant, given: &Variables) -> Variables {
        const INTERVAL: &str = "SIM_OTLP_FILE_INTERVAL";
        let speed = self.speed.or_else(|| serve::speed(given.text("SIM_SPEED")?).ok());
        let interval = valid.scenario.capture_interval.as_secs() / speed.unwrap_or(1.0);
        let usual = format!("{interval:.6}");
        let interval = (INTERVAL, given.text(INTERVAL).unwrap_or(&usual));
        let own = variant.variables();
        let own = own.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        given.pairs().chain([interval]).chain(own).collect()
    }
}

fn settings(variant: &Variant, variables: &Variables) -> Result<Settings> {
    let rules = Rules { backfill: Backfill::FirstFit, priority: Priority::Fcfs };
    let mut settings = Settings::new(rules);
    settings.policy = power::policy(Some(policy(variant)), variables)?;
    settings.eco = power::eco_levels(variables)?;
    settings.caps = Caps { cpu: variant.kwatt.cpu_cap, gpu: variant.kwatt.gpu_cap };
    Ok(settings)
}

fn policy(variant: &Variant) -> PolicyName {
    match variant.kwatt.power_policy {
        Policy::None => PolicyName::None,
        Policy::Static => PolicyName::Static,
        Policy::QueueAware => PolicyName::QueueAware,
    }
}

fn plain_http(text: &str) -> Result<String, &'static str> {
    let is_plain = text.strip_prefix("http://").is_some_and(|rest| !rest.is_empty());
    is_plain.then(|| text.to_owned()).ok_or("expected a URL such as http://127.0.0.1:9090")
}
