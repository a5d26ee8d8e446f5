//! A page of the manual, as its commands, links and anchors.

use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{files_in, read};

#[derive(Default)]
pub(super) struct Page {
    /// From the checkout's root.
    pub(super) path: PathBuf,
    /// Without those that are marked `<!-- not run: REASON -->`.
    pub(super) blocks: Vec<Block>,
    pub(super) links: Vec<String>,
    pub(super) anchors: Vec<String>,
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) line: usize,
    pub(super) commands: String,
    /// What the page shows of their output: a `text` block directly below a `sh` block, or the
    /// lines of a `console` block that have no prompt.
    pub(super) shown: String,
}

/// What stands directly above a block of code.
#[derive(Clone, Copy, PartialEq)]
enum Above {
    Excuse,
    Commands,
    Other,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let docs = files_in("docs").into_iter().filter(|it| it.extension() == Some("md".as_ref()));
        let paths = [PathBuf::from("README.md")].into_iter().chain(docs);
        paths.map(|path| Self::parse(&read(&path), path)).collect()
    }

    fn parse(markdown: &str, path: PathBuf) -> Self {
        let mut page = Self { path, ..Self::default() };
        let mut text = String::new();
        let mut language = String::new();
        let mut above = Above::Other;
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(language) => language.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::End(TagEnd::Heading(_)) => {
                    page.add_anchor(&text);
                    above = Above::Other;
                }
                Event::End(TagEnd::CodeBlock) => {
                    let line = markdown[..range.start].matches('\n').count() + 1;
                    above = page.add_code(&language, &text, line, above);
                }
                Event::End(TagEnd::HtmlBlock) if is_excuse(&markdown[range]) => {
                    above = Above::Excuse;
                }
                Event::End(_) => above = Above::Other,
                _ => {}
            }
        }
        page
    }

    /// By GitHub's rule, which numbers the repeats of a heading.
    fn add_anchor(&mut self, heading: &str) {
        let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        let first = kept.collect::<String>().to_lowercase().replace(' ', "-");
        let mut anchor = first.clone();
        for repeat in 1.. {
            if !self.anchors.contains(&anchor) {
                break;
            }
            anchor = format!("{first}-{repeat}");
        }
        self.anchors.push(anchor);
    }

    fn add_code(&mut self, language: &str, code: &str, line: usize, above: Above) -> Above {
        let mut block = Block { line, ..Block::default() };
        match (language, above) {
            (_, Above::Excuse) => {}
            ("sh" | "bash" | "shell", _) => {
                self.blocks.push(Block { commands: code.to_owned(), ..block });
                return Above::Commands;
            }
            ("console", _) => {
                for line in code.split_inclusive('\n') {
                    match line.strip_prefix("$ ") {
                        Some(command) => block.commands.push_str(command),
                        None => block.shown.push_str(line),
                    }
                }
                self.blocks.push(block);
            }
            ("text", Above::Commands) => {
                code.clone_into(&mut self.blocks.last_mut().unwrap().shown)
            }
            _ => {}
        }
        Above::Other
    }
}

fn is_excuse(html: &str) -> bool {
    let reason = html.trim().strip_prefix("<!-- not run:").and_then(|it| it.strip_suffix("-->"));
    reason.is_some_and(|reason| !reason.trim().is_empty())
}

#[test]
fn only_a_reason_directly_above_it_excuses_a_block() {
    let markdown = "<!-- not run: Docker -->\n```sh\na\n```\n```text\nA\n```\n\
                    <!-- not run: -->\n```sh\nb\n```\n\n```text\nB\n```\n\
                    <!-- not run: Docker -->\n\nWords.\n\n```console\n$ c\nC\n```\n\
                    ```sh\nd\n```\nWords.\n```text\nD\n```\n";
    let blocks = Page::parse(markdown, PathBuf::new()).blocks;
    let found: Vec<_> = blocks.iter().map(|it| (it.line, &*it.commands, &*it.shown)).collect();
    assert_eq!(found, [(9, "b\n", "B\n"), (20, "c\n", "C\n"), (24, "d\n", "")]);
}
