//! The syntax of `slurm.conf`: comments, continuations, quotes and `Include`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kwatt_formats::text::{Lines, Source};
use kwatt_formats::{InputError, excerpt};

use super::settings::Setting;

const MOST_FILES: usize = 1_000;
/// These hold for a file together with all that it includes.
const MOST_BYTES: usize = 16 << 20;
const MOST_SETTINGS: usize = 1_000_000;
const MOST_KEYS: usize = 1_000;

/// The lines of a file and of all that it includes.
#[derive(Default)]
pub(super) struct Document {
    /// None of them is empty.
    pub(super) lines: Vec<Vec<Setting>>,
    pub(super) files: Vec<PathBuf>,
    pub(super) warnings: Vec<String>,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    cluster: Option<String>,
    bytes: usize,
    settings: usize,
    keys: BTreeSet<String>,
}

impl Document {
    /// Reads `source`, whose includes are relative to `path`.
    pub(super) fn read(&mut self, source: &Source, path: &Path) -> Result<(), InputError> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&identity) {
            return Err(InputError::new(path.display(), "includes itself"));
        }
        self.check_file_count(path)?;
        self.open.push(identity);
        self.files.push(path.into());

        let mut lines = Lines::open(source)?;
        let source: Arc<str> = lines.source().to_string().into();
        while let Some((number, text)) = self.joined_line(&mut lines)? {
            match text.split_once(char::is_whitespace) {
                Some((word, name)) if word.eq_ignore_ascii_case("include") => {
                    self.include(path, number, name.trim().trim_matches('"'))?;
                }
                _ => self.add_line(&text, &source, number)?,
            }
        }
        self.open.pop();
        Ok(())
    }

    /// An included file that is missing counts too.
    fn check_file_count(&self, path: &Path) -> Result<(), InputError> {
        if self.files.len() + self.warnings.len() < MOST_FILES {
            return Ok(());
        }
        let problem = format!("is included after the limit of {MOST_FILES} files");
        Err(InputError::new(path.display(), problem))
    }

    fn add_line(&mut self, mut text: &str, source: &Arc<str>, line: u64) -> Result<(), InputError> {
        let mut settings = Vec::new();
        while !text.is_empty() {
            let Some((key, value, rest)) = split_setting(text) else {
                return Err(InputError::field(source, "a setting", text, "Key=Value").at_line(line));
            };
            let setting = Setting::new(key, value, source, Some(line));
            self.settings += 1;
            self.keys.insert(key.to_ascii_lowercase());
            if self.settings > MOST_SETTINGS {
                return Err(setting.error("there are more settings than the limit of a million"));
            } else if self.keys.len() > MOST_KEYS {
                let problem =
                    format!("there are more different keys than the limit of {MOST_KEYS}");
                return Err(setting.error(problem));
            }
            if setting.is("ClusterName") {
                self.cluster.get_or_insert_with(|| value.into());
            }
            settings.push(setting);
            text = rest;
        }
        self.lines.push(settings);
        Ok(())
    }

    /// The next line that says something, with its continuations, and the number of its first part.
    fn joined_line(&mut self, lines: &mut Lines) -> Result<Option<(u64, String)>, InputError> {
        let (mut number, mut text) = (0, String::new());
        while lines.advance()? {
            self.bytes += lines.line().len() + 1;
            if self.bytes > MOST_BYTES {
                let problem = format!("the text is over the limit of {} MiB", MOST_BYTES >> 20);
                return Err(InputError::new(lines.source(), problem).at_line(lines.number()));
            }
            if text.is_empty() {
                number = lines.number();
            }
            let line = String::from_utf8_lossy(lines.line());
            let comment = line.match_indices('#').find(|&(at, _)| !line[..at].ends_with('\\'));
            let line = line[..comment.map_or(line.len(), |(at, _)| at)].trim_end();
            let part = line.strip_suffix('\\').unwrap_or(line);
            text.push_str(if text.is_empty() { part.trim_start() } else { part });
            if !text.is_empty() && !line.ends_with('\\') {
                break;
            }
        }
        Ok((!text.is_empty()).then(|| (number, text.trim_end().replace("\\#", "#"))))
    }

    fn include(&mut self, from: &Path, line: u64, name: &str) -> Result<(), InputError> {
        // No real path has more, and each is as long as the cluster's name.
        let name = name.replacen("%c", self.cluster.as_deref().unwrap_or("%c"), 4);
        let (folder, path) = (from.parent().unwrap_or(Path::new("")), Path::new(&name));
        // A dump has copies beside its slurm.conf of what the site keeps under /etc.
        let beside = folder.join(path.file_name().unwrap_or_default());
        let mut places = [folder.join(path), beside];
        if path.is_absolute() {
            places.reverse();
        }
        let Some(files) = places.iter().map(|place| matching(place)).find(|f| !f.is_empty()) else {
            self.check_file_count(path)?;
            let problem = format!("the included {} is not found, and is left out", excerpt(&name));
            self.warnings.push(InputError::new(from.display(), problem).at_line(line).to_string());
            return Ok(());
        };
        files.iter().try_for_each(|file| self.read(&Source::new(file)?, file))
    }
}

/// The files at a path whose last part may have one `*`.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut files = vec![pattern.to_owned()];
    if let Some((start, end)) = name(pattern).split_once('*') {
        let entries = fs::read_dir(pattern.with_file_name(".")).into_iter().flatten().flatten();
        files = entries.map(|entry| entry.path()).collect();
        files.retain(|file| name(file).strip_prefix(start).is_some_and(|rest| rest.ends_with(end)));
        files.sort();
    }
    files.retain(|file| file.is_file());
    files
}

/// The key and the value that `text` starts with, and what follows them.
fn split_setting(text: &str) -> Option<(&str, &str, &str)> {
    let (key, rest) = text.split_once('=')?;
    let (key, rest) = (key.trim_end(), rest.trim_start());
    let quoted = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"'));
    let (value, rest) = quoted.or(rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
    let is_key = !key.is_empty() && !key.contains(char::is_whitespace);
    is_key.then(|| (key, value, rest.trim_start()))
}
