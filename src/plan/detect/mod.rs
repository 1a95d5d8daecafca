//! Checks that a project's files imply. A language is one file here and one line in [`DRIVERS`].

mod ddev;
mod driver;
mod go;
mod make;
mod node;
mod php;
mod python;
mod rust;
mod scanned_dir;
mod shell;
mod tool;

use self::driver::Driver;
use self::scanned_dir::ScannedDir;
use super::builder::PlanBuilder;
use super::scope::{self, Folder};

pub use scanned_dir::Scan;

/// `make` is last because it steps in only where no other has found a check.
const DRIVERS: &[Driver] = &[
    php::DRIVER,
    node::DRIVER,
    python::DRIVER,
    shell::DRIVER,
    rust::DRIVER,
    go::DRIVER,
    make::DRIVER,
];

pub fn plan(scan: &Scan<'_>, folder: &Folder, builder: &mut PlanBuilder) {
    let scanned = ScannedDir::new(folder, scan);
    for driver in DRIVERS {
        let group = scope::group(driver.name, &folder.path, scan.request.root);
        driver.fill(&scanned, &mut builder.section(Some(group), &folder.path));
    }
}
