//! The programs: their C sources come in crates, and clang turns them into IR once.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::build::Target;
use crate::measure::output;

pub struct Program {
    pub name: &'static str,
    package: (&'static str, &'static str),
    folder: &'static str,
    /// Which C files of the folder to take.
    takes: fn(&str) -> bool,
    driver: &'static str,
    define: &'static str,
}

pub const PROGRAMS: [Program; 4] = [
    Program {
        name: "bzip2",
        package: ("bzip2-sys", "0.1.13"),
        folder: "bzip2-1.0.8",
        takes: |name| {
            ["blocksort.c", "bzlib.c", "compress.c", "crctable.c", "decompress.c", "huffman.c", "randtable.c"]
                .contains(&name)
        },
        driver: include_str!("../../../programs/compressor_driver.c"),
        define: "-DWITH_BZIP2",
    },
    Program {
        name: "Lua",
        package: ("lua-src", "551.1.1"),
        folder: "lua-5.4.9",
        takes: |name| name.ends_with(".c"),
        driver: include_str!("../../../programs/lua_driver.c"),
        define: "-DLUA_USE_POSIX",
    },
    Program {
        name: "SQLite",
        package: ("libsqlite3-sys", "0.41.0"),
        folder: "sqlite3",
        takes: |name| name == "sqlite3.c",
        driver: include_str!("../../../programs/sqlite_driver.c"),
        define: "-DSQLITE_OMIT_LOAD_EXTENSION",
    },
    Program {
        name: "zlib",
        package: ("libz-sys", "1.1.33"),
        folder: "src/zlib",
        takes: |name| name.ends_with(".c") && !name.starts_with("gz"),
        driver: include_str!("../../../programs/compressor_driver.c"),
        define: "-DWITH_ZLIB",
    },
];

impl Program {
    /// Its C files, and the flags that they need at a level.
    pub fn sources(&self, work: &Path, level: &str) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let root = self.fetch(work)?.join(self.folder);
        let mut files = std::fs::read_dir(&root)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(self.takes));
        files.sort();
        let driver = work.join(self.name).join("driver.c");
        if std::fs::read_to_string(&driver).ok().as_deref() != Some(self.driver) {
            std::fs::write(&driver, self.driver)?;
        }
        files.push(driver);
        Ok((
            files,
            [level, "-g", "-fPIE", "-w", self.define, &format!("-I{}", root.display())].map(String::from).into(),
        ))
    }

    /// Its modules in bitcode, as clang leaves them at a level.
    pub fn modules(&self, work: &Path, target: Target, level: &str) -> Result<Vec<PathBuf>> {
        let (files, flags) = self.sources(work, level)?;
        files.iter().map(|file| target.translate(file, &flags, &work.join(self.name))).collect()
    }

    /// Has cargo download the crate without building it, and returns its folder.
    fn fetch(&self, work: &Path) -> Result<PathBuf> {
        let (name, version) = self.package;
        let manifest = work.join(self.name).join("Cargo.toml");
        std::fs::create_dir_all(work.join(self.name))?;
        let package = "[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n[workspace]";
        std::fs::write(&manifest, format!("{package}\n[dependencies]\n{name} = \"={version}\"\n"))?;
        let metadata =
            output(Command::new("cargo").args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest))?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
        let package =
            metadata["packages"].as_array().and_then(|all| all.iter().find(|package| package["name"] == name));
        let folder = package.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
        Ok(folder.ok_or_else(|| format!("cargo didn't fetch {name}"))?.to_owned())
    }
}
