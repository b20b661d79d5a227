//! Every link, anchor and named file exists.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::{files, root};

fn parse(page: &str) -> Parser<'_> {
    Parser::new_ext(page, Options::ENABLE_TABLES)
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in parse(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

fn links(page: &str) -> impl Iterator<Item = String> {
    parse(page).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            (!dest_url.contains("://")).then(|| dest_url.into_string())
        }
        _ => None,
    })
}

/// Whether a link in the file `from` leads somewhere.
fn leads_on(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => from.to_owned(),
        file => from.with_file_name(file),
    };
    let has_anchor = |page: String| anchors(&page).iter().any(|it| it == anchor);
    target.exists() && (anchor.is_empty() || std::fs::read_to_string(target).is_ok_and(has_anchor))
}

#[test]
fn a_broken_link_is_noticed() {
    let readme = root().join("README.md");
    assert!(leads_on(&readme, "docs/reference/library.md#conversation"));
    assert!(!leads_on(&readme, "docs/reference/library.md#nowhere"));
    assert!(!leads_on(&readme, "docs/nowhere"));
}

#[test]
fn every_link_leads_on() {
    let mut broken = Vec::new();
    for (path, page) in files("*.md") {
        let dead = links(&page).filter(|link| !leads_on(&path, link));
        broken.extend(dead.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_every_page() {
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let linked: Vec<_> = links(&readme).map(|link| root().join(link)).collect();
    for (path, _) in files("docs/*.md") {
        assert!(linked.contains(&path), "{}", path.display());
    }
}

/// Comments, help texts and messages name pages, and pages name source files.
#[test]
fn every_named_file_exists() {
    let page = r"(?-u:\b)(docs/(?:guides|reference|internals)/[a-z-]+\.md(?:#[a-z-]+)?)";
    let source = r"`((?:src|shells|scripts|tests|fixtures)/[a-z0-9_./-]+)`";
    let mut missing = Vec::new();
    for (pathspec, pattern) in [(".", page), ("docs/*.md", source)] {
        let pattern = Regex::new(pattern).unwrap();
        for (path, text) in files(pathspec).iter().filter(|it| !it.0.ends_with(file!())) {
            let names = pattern.captures_iter(text).map(|it| it[1].to_owned());
            let dead = names.filter(|name| !leads_on(&root().join("README.md"), name));
            missing.extend(dead.map(|name| format!("{}: {name}", path.display())));
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
