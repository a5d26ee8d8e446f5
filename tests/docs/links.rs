//! Links within the checkout. Those to other sites are not followed.

use std::path::PathBuf;

use super::page::Page;
use super::{assert_no, checkout};

/// The file that a link names, from the checkout's root, if it exists.
fn target(page: &Page, link: &str) -> Option<PathBuf> {
    let root = checkout();
    let file = match link.split('#').next()? {
        "" => root.join(&page.path),
        path => root.join(&page.path).with_file_name(path),
    };
    Some(file.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned())
}

fn resolves(pages: &[Page], page: &Page, link: &str) -> bool {
    let Some(file) = target(page, link) else { return false };
    link.split_once('#').is_none_or(|(_, anchor)| {
        pages.iter().any(|page| page.path == file && page.anchors.iter().any(|it| it == anchor))
    })
}

#[test]
fn every_link_and_anchor_resolves() {
    let pages = Page::all();
    let links = pages.iter().flat_map(|page| page.links.iter().map(move |link| (page, link)));
    let local = links.filter(|(_, link)| !link.starts_with("https://"));
    let broken = local.filter(|(page, link)| !resolves(&pages, page, link));
    assert_no(broken.map(|(page, link)| format!("{}: {link} leads nowhere", page.path.display())));
}

#[test]
fn the_index_leads_to_every_page() {
    let pages = Page::all();
    let index = pages.iter().find(|page| page.path.ends_with("docs/README.md")).unwrap();
    let listed: Vec<_> = index.links.iter().filter_map(|link| target(index, link)).collect();
    let others = pages.iter().filter(|page| !page.path.ends_with("README.md"));
    let missing = others.filter(|page| !listed.contains(&page.path));
    assert_no(missing.map(|page| format!("docs/README.md lacks {}", page.path.display())));
}
