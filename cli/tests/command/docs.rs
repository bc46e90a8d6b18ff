//! The links of the README and of the pages under `docs/`.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn every_relative_link_reaches_its_file_and_heading() {
    for path in pages().into_iter().chain([readme()]) {
        for link in Page::read(&path).links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|known| known == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: `{link}` is broken", path.display());
        }
    }
}

#[test]
fn the_readmes_table_names_every_page() {
    let listed = Page::read(&readme()).links_in_tables;
    for page in pages() {
        let link = format!("docs/{}", page.file_name().unwrap().display());
        assert!(listed.contains(&link), "no table of the README has {link}");
    }
}

#[derive(Default)]
struct Page {
    links: Vec<String>,
    links_in_tables: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (mut page, mut text, mut is_in_table) = (Self::default(), String::new(), false);
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links_in_tables.extend(is_in_table.then(|| dest_url.to_string()));
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Table(_)) => is_in_table = true,
                Event::End(TagEnd::Table) => is_in_table = false,
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Text(words) | Event::Code(words) => text += &words,
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&text)),
                _ => {}
            }
        }
        page
    }
}

/// As GitHub makes them.
fn anchor_of(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").matches(|it: char| it.is_alphanumeric() || "-_".contains(it)).collect()
}

fn readme() -> PathBuf {
    Path::new(ROOT).join("README.md")
}

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    assert!(!pages.is_empty());
    pages
}
