//! The runs of a sweep, made by the code of `kwatt gen` and `kwatt run`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use clap::Args;
use kwatt_formats::text::with_opened_files;
use kwatt_formats::yaml::{Content, Value};
use kwatt_formats::{InputError, Variables, excerpt};
use kwatt_report::Summary;
use kwatt_study::sweep::{Checked, Recipe, Runner, Settings};

use crate::flags::{CommandLine, Flags};
use crate::run::{RunArgs, unattended};

const VARIABLE: &str = "SIM_";
const GENERATED: &str = "trace.jsonl";
const SCRIPTS: [&str; 9] = ["jar", "jl", "js", "lua", "pl", "py", "R", "rb", "sh"];

/// Flags that a sweep sets itself, or that suit only a single run, and why.
const REFUSED: [(&[&str], &str); 4] = [
    (&["seed"], "list `seeds` beside the grid"),
    (&["out", "outfile", "resource-trace"], "each run gets a folder under the sweep's --out"),
    (&["checkpoint", "checkpoint-every", "resume"], "a sweep resumes by itself"),
    (
        &["inspect", "verbose", "serve", "endpoint", "buffer-seconds", "check-memory-pressure"],
        "its runs share one process",
    ),
];

pub(super) struct Simulator {
    run: Flags<RunArgs>,
    generator: Flags<kwatt_workloadgen::Flags>,
    /// The `SIM_*` variables of this process.
    pub(super) environment: BTreeMap<String, String>,
}

/// A run that is ready to be made.
struct Prepared {
    args: RunArgs,
    variables: Variables,
    warnings: Vec<String>,
}

impl Simulator {
    pub(super) fn new(variables: &Variables) -> Self {
        // No run tells a blank one from none, so it must not make this another sweep.
        let set = variables
            .pairs()
            .filter(|(name, value)| name.starts_with(VARIABLE) && !value.is_empty());
        Self {
            run: RunArgs::flags(),
            generator: Flags::new("a flag of `kwatt gen --help` other than --out and --seed"),
            environment: set.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }

    pub(super) fn recipe(&self, settings: &Settings) -> Result<Recipe, InputError> {
        let (variables, flags): (Vec<_>, Vec<_>) =
            settings.run.iter().copied().partition(|(key, _)| key.starts_with(VARIABLE));
        let variable = |(name, value): (&str, &Value)| match &value.content {
            Content::Null => Ok((name.into(), String::new())),
            Content::Scalar(text, _) => Ok((name.into(), text.clone())),
            _ => Err(value.refuse(name, "a single value")),
        };
        Ok(Recipe {
            run: words(&self.run, &flags)?,
            generator: settings
                .generator
                .as_ref()
                .map(|it| words(&self.generator, it))
                .transpose()?,
            variables: variables.into_iter().map(variable).collect::<Result<_, _>>()?,
        })
    }

    /// Generates the trace in `folder` if the recipe asks for one.
    fn prepare(&self, recipe: &Recipe, seed: u64, folder: &Path) -> Result<Prepared> {
        let mut out = std::ffi::OsString::from("--out=");
        out.push(folder);
        let mut line = vec![format!("--seed={seed}").into(), out];
        line.extend(recipe.run.iter().map(Into::into));
        let mut warnings = Vec::new();
        if let Some(words) = &recipe.generator {
            ensure!(
                !recipe.run.iter().any(|it| it == "--"),
                "has both `gen` and `traces`, expected one"
            );
            let flags = self.generator.parse(words).map_err(Error::msg)?;
            let generator = kwatt_workloadgen::Recipe::new(&flags)?;
            let trace = folder.join(GENERATED);
            kwatt_report::replace_file_with(&trace, |file| generator.write(seed, file))
                .with_context(|| format!("cannot write {}", trace.display()))?;
            warnings.extend_from_slice(generator.warnings());
            line.extend(["--".into(), trace.into()]);
        }
        let mut variables = self.environment.clone();
        variables.extend(recipe.variables.clone());
        let args = self.run.parse(line).map_err(Error::msg)?;
        Ok(Prepared { args, variables: variables.into_iter().collect(), warnings })
    }
}

impl Runner for Simulator {
    fn check(&self, recipe: &Recipe, seed: u64) -> Result<Checked, String> {
        let check = || {
            let scratch = recipe.generator.as_ref().map(|_| tempfile::tempdir()).transpose();
            let scratch = scratch.context("cannot make a temporary folder")?;
            let folder = scratch.as_ref().map_or(Path::new("."), |it| it.path());
            let Prepared { args, variables, mut warnings } = self.prepare(recipe, seed, folder)?;
            let (checked, mut files) = with_opened_files(|| unattended::check(&args, &variables));
            warnings.extend(checked?);
            files.retain(|file| scratch.as_ref().is_none_or(|it| !file.starts_with(it.path())));
            files.extend(policy_programs(recipe));
            Ok(Checked { files, warnings })
        };
        check().map_err(message)
    }

    fn run(
        &self,
        recipe: &Recipe,
        seed: u64,
        folder: &Path,
        keeps_files: bool,
    ) -> Result<Summary, String> {
        let Prepared { args, variables, .. } =
            self.prepare(recipe, seed, folder).map_err(message)?;
        let summary = unattended::run(args, &variables, keeps_files).map_err(message)?;
        if recipe.generator.is_some() && !keeps_files {
            // A trace that stays behind costs only room.
            let _ = std::fs::remove_file(folder.join(GENERATED));
        }
        Ok(summary)
    }
}

fn message(error: Error) -> String {
    format!("{error:#}")
}

/// The command line that these entries stand for. It is sorted, so that their order is no part of
/// the sweep.
fn words<A: Args>(flags: &Flags<A>, entries: &[(&str, &Value)]) -> Result<Vec<String>, InputError> {
    let mut settings = flags.named(entries.iter().copied())?;
    settings.retain(|setting| !matches!(setting.value.content, Content::Null));
    settings.sort_by_key(|setting| setting.flag.get_long());
    let mut line = CommandLine::default();
    for setting in settings {
        let long = setting.flag.get_long().unwrap_or_default();
        if let Some((_, reason)) = REFUSED.iter().find(|(names, _)| names.contains(&long)) {
            let key = excerpt(setting.key);
            return Err(setting.value.report(format!("{key} cannot be set in a sweep: {reason}")));
        }
        for value in setting.checked()? {
            if value == "-" {
                return Err(setting.value.refuse(setting.key, "a file that each run can read"));
            }
            line.push(setting.flag, value.into());
        }
    }
    Ok(line.into_words().map(|word| word.to_string_lossy().into_owned()).collect())
}

/// The program and the scripts that `--policy-command` names. Other files may be its output.
fn policy_programs(recipe: &Recipe) -> Vec<PathBuf> {
    let command = recipe.run.iter().find_map(|word| word.strip_prefix("--policy-command="));
    let paths = command.and_then(shlex::split).into_iter().flatten().map(PathBuf::from);
    let is_script =
        |path: &Path| path.extension().is_some_and(|it| SCRIPTS.iter().any(|s| it == *s));
    let programs = paths.enumerate().filter(|(at, path)| *at == 0 || is_script(path));
    programs.map(|(_, path)| path).filter(|path| path.is_file()).collect()
}
