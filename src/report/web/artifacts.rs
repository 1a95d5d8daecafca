//! A step's artifacts on the site: the files, a page that lists them and pages that show them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use askama::Template;
use bytesize::ByteSize;

use super::excerpt::{Excerpt, Extent};
use super::frame::Frame;
use super::site::Audience;
use super::step_place::StepPlace;
use crate::model::{Artifact, ArtifactAction};
use crate::store::artifacts::COMBINED_LOG;
use crate::text;

/// The verdict waits for the copying, so a step's files stop here.
const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 1 << 30;
/// Unmarked files after these are only in the listing.
const MOST_VIEWS: usize = 20;

#[derive(Default)]
pub struct Artifacts {
    pub marked: Vec<Item>,
    pub others: Vec<Item>,
    /// The address of the page that lists every file.
    pub listing: String,
    /// How many files are over the limits, or could not be read.
    pub left_out: usize,
    /// How many hold a secret, or were never searched for one.
    pub withheld: usize,
}

pub struct Item {
    pub name: String,
    /// Empty for a folder.
    pub size: String,
    pub action: ArtifactAction,
    /// Where the action leads.
    pub link: String,
    pub preview: Option<Preview>,
}

pub enum Preview {
    Image,
    Text(Excerpt),
}

#[derive(Template)]
#[template(path = "files.html", config = "src/report/web/askama.toml")]
struct FilesPage<'a> {
    frame: Frame,
    step: &'a str,
    /// Each folder's anchor and name, and the name, address and size of each file in it.
    folders: Vec<(String, &'a str, Vec<[String; 3]>)>,
}

#[derive(Template)]
#[template(path = "view.html", config = "src/report/web/askama.toml")]
struct ViewPage<'a> {
    frame: Frame,
    item: &'a Item,
}

/// The files that are on the site, and their sizes.
struct Copies<'a> {
    place: &'a StepPlace<'a>,
    sizes: BTreeMap<&'a str, u64>,
}

impl Artifacts {
    pub fn publish(place: &StepPlace<'_>) -> Result<Self> {
        let mut all = place.folder.artifacts(place.id, place.step());
        all.retain(|artifact| artifact.marked || artifact.path != COMBINED_LOG);
        let (count, publishable) = (all.len(), place.folder.publishable(place.run, place.id));
        all.retain(|it| place.site.audience == Audience::Owner || publishable.allows(&it.path));
        let (copies, left_out) = Copies::make(place, &all);
        let mut artifacts = Self { left_out, withheld: count - all.len(), ..Self::default() };
        if copies.sizes.is_empty() {
            return Ok(artifacts);
        }
        artifacts.listing = copies.write_listing()?;
        let marked: Vec<&Artifact> = all.iter().filter(|artifact| artifact.marked).collect();
        for artifact in &all {
            if artifact.marked {
                artifacts.marked.extend(copies.item(artifact)?);
            } else if artifacts.others.len() < MOST_VIEWS
                && !marked.iter().any(|marked| is_within(&artifact.path, &marked.path))
                && let Some(item) = copies.item(artifact)?
            {
                artifacts.others.push(copies.give_page(item, artifacts.others.len() + 1)?);
            }
        }
        Ok(artifacts)
    }

    pub fn is_empty(&self) -> bool {
        self.listing.is_empty() && self.left_out + self.withheld == 0
    }
}

impl<'a> Copies<'a> {
    /// Also gives the number of files that were left out.
    fn make(place: &'a StepPlace<'a>, all: &'a [Artifact]) -> (Self, usize) {
        let mut copies = Self { place, sizes: BTreeMap::new() };
        let (output, mut room, mut left_out) = (place.folder.step_output(place.id), MOST_BYTES, 0);
        for Artifact { path, .. } in all {
            let source = output.join(path);
            let file = source.symlink_metadata().ok().filter(std::fs::Metadata::is_file);
            let Some(size) = file.map(|file| file.len()) else { continue };
            // Apache would take a step's `.htaccess` as orders.
            let is_allowed = !split(path).1.to_ascii_lowercase().starts_with(".ht");
            if path == COMBINED_LOG {
                let log = place.site.path(&copies.page(path)).metadata();
                copies.sizes.extend(log.map(|log| (path.as_str(), log.len())));
            } else if is_allowed
                && size <= room
                && copies.sizes.len() < MOST_FILES
                && place.site.import(&source, &copies.page(path)).is_ok()
            {
                room -= size;
                copies.sizes.insert(path, size);
            } else {
                left_out += 1;
            }
        }
        (copies, left_out)
    }

    fn page(&self, path: &str) -> String {
        match path {
            COMBINED_LOG => self.place.log_page(),
            path => self.place.page(&format!("files/{path}")),
        }
    }

    fn link(&self, path: &str) -> String {
        text::url_path(&self.page(path))
    }

    fn listing_page(&self) -> String {
        self.place.page("files.html")
    }

    /// Where the listing shows `folder`, or the first of its folders that has files.
    fn reveal(&self, folder: &str) -> Option<String> {
        let inside = self.sizes.keys().filter(|path| is_within(path, folder));
        let first = inside.map(|path| split(path).0).min()?;
        Some(format!("{}#{}", text::url_path(&self.listing_page()), anchor(first)))
    }

    /// `None` if nothing of the artifact is on the site.
    fn item(&self, artifact: &Artifact) -> Result<Option<Item>> {
        let Artifact { path, action, .. } = artifact;
        let size = self.sizes.get(path.as_str());
        let index =
            if path == "." { "index.html".to_owned() } else { format!("{path}/index.html") };
        let (action, link) = match (action, size) {
            (ArtifactAction::Reveal, Some(_)) => (*action, self.reveal(split(path).0)),
            (_, Some(_)) => (*action, Some(self.link(path))),
            (ArtifactAction::Open, None) if self.sizes.contains_key(index.as_str()) => {
                (*action, Some(self.link(&index)))
            }
            (_, None) => (ArtifactAction::Reveal, self.reveal(path)),
        };
        let Some(link) = link else { return Ok(None) };
        let (action, preview) = match action {
            ArtifactAction::View => match preview(&self.place.site.path(&self.page(path)))? {
                None => (ArtifactAction::Download, None),
                preview => (action, preview),
            },
            action => (action, None),
        };
        let size = size.map(|&size| ByteSize(size).to_string()).unwrap_or_default();
        let name = text::printable(&artifact.name).into_owned();
        Ok(Some(Item { name, size, action, link, preview }))
    }

    /// Moves the item's preview to a page of its own.
    fn give_page(&self, item: Item, number: usize) -> Result<Item> {
        if item.preview.is_none() {
            return Ok(item);
        }
        let page = self.place.page(&format!("view-{number}.html"));
        let frame = self.place.frame(&page, &item.name);
        self.place.site.render(&page, &ViewPage { frame, item: &item })?;
        Ok(Item { link: text::url_path(&page), preview: None, ..item })
    }

    fn write_listing(&self) -> Result<String> {
        let mut folders: BTreeMap<&str, Vec<[String; 3]>> = BTreeMap::new();
        for (path, &size) in &self.sizes {
            let (folder, name) = split(path);
            let file = [text::printable(name).into(), self.link(path), ByteSize(size).to_string()];
            folders.entry(folder).or_default().push(file);
        }
        let (page, step) = (
            self.listing_page(),
            text::printable(&self.place.run.full_label(self.place.id)).into_owned(),
        );
        let folders =
            folders.into_iter().map(|(name, files)| (anchor(name), name, files)).collect();
        let frame = self.place.frame(&page, "files");
        self.place.site.render(&page, &FilesPage { frame, step: &step, folders })?;
        Ok(text::url_path(&page))
    }
}

/// The folder and the name. The output folder itself is `.`.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}

fn is_within(path: &str, folder: &str) -> bool {
    folder == "." || Path::new(path).starts_with(folder)
}

fn anchor(folder: &str) -> String {
    format!("f{}", &text::digest([folder])[..8])
}

/// `None` for a file that is neither an image nor text.
fn preview(file: &Path) -> Result<Option<Preview>> {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    if ["png", "jpg", "jpeg", "gif", "webp", "avif", "svg"].iter().any(|&kind| extension == kind) {
        return Ok(Some(Preview::Image));
    }
    let mut start = Vec::new();
    fs_err::File::open(file)?.take(8 << 10).read_to_end(&mut start)?;
    let is_text = !start.contains(&0);
    is_text.then(|| Excerpt::of(file, Extent::SHORT).map(Preview::Text)).transpose()
}
