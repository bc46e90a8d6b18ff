//! `clew cc` under make, CMake, Meson and distcc.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Child;
use std::time::Duration;

use crate::cc::{is_clews, program};
use crate::{Project, assert_in_order};

#[test]
#[ignore = "needs clang and make"]
fn make_builds_with_it() {
    let project = program();
    project.succeed("echo 'main: main.o twice.o' > Makefile");
    assert_eq!(project.succeed("make -s -j2 CC='clew cc' CFLAGS='-O2 -g' && ./main"), "42\n");
    assert!(is_clews(&project, "twice.o"));
}

#[test]
#[ignore = "needs clang, cmake and make"]
fn cmake_builds_with_it() {
    let project = program();
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(twice C)\nadd_library(twice SHARED twice.c)
        add_executable(main main.c)\ntarget_link_libraries(main twice)
        message(STATUS \"implicit: ${CMAKE_C_IMPLICIT_LINK_LIBRARIES};\")";
    std::fs::write(project.path("CMakeLists.txt"), lists).unwrap();
    let log = project.succeed("CC='clew cc' cmake -B build && cmake --build build && build/main");
    assert_in_order(&log, &["ABI info - done", "implicit: ", ";c;", "\n42\n"]);
    assert!(is_clews(&project, "build/libtwice.so"));
}

#[test]
#[ignore = "needs clang, cmake, meson and ninja"]
fn meson_builds_with_it() {
    let project = program();
    let description = "project('twice', 'c')
threads = dependency('Threads', method: 'cmake', modules: 'Threads::Threads')
executable('main', 'main.c', 'twice.c', dependencies: threads)";
    std::fs::write(project.path("meson.build"), description).unwrap();
    for compiler in ["clew-cc", "'clew cc'"] {
        let line = format!("rm -rf build && CC={compiler} meson setup build && ninja -C build && build/main");
        assert_in_order(&project.succeed(&line), &["Threads", "found: YES", "\n42\n"]);
        assert!(is_clews(&project, "build/main"));
    }
}

/// A distccd that serves this machine alone, and runs nothing but `clew`.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(project: &Project) -> Self {
        // Started by root, the server becomes another user, who must be able to run the command.
        project.succeed(
            "chmod 755 . && mkdir -m 777 server && cp \"$(command -v clew)\" server && echo $PWD/server/clew > allowed",
        );
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let line = format!(
            "DISTCC_CMDLIST=$PWD/allowed TMPDIR=$PWD/server exec distccd --daemon --no-detach --no-fork --lifetime 300 \
             --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --log-file $PWD/server/log"
        );
        let mut server = Self { process: project.shell(&line).spawn().unwrap(), port };
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            assert_eq!(server.process.try_wait().unwrap(), None, "distccd didn't start");
            std::thread::sleep(Duration::from_millis(20));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs clang and distcc"]
fn distcc_compiles_on_a_server() {
    let project = program();
    let server = Server::start(&project);
    // Without the fallback to this machine, an object can only have come from the server.
    let settings = format!("DISTCC_HOSTS=127.0.0.1:{} DISTCC_FALLBACK=0 DISTCC_DIR=$PWD", server.port);
    for source in ["main.c", "twice.c"] {
        project.succeed(&format!("{settings} distcc clew cc -O2 -g -c {source}"));
    }
    assert!(is_clews(&project, "main.o") && is_clews(&project, "twice.o"));
    assert_eq!(project.succeed("clew cc main.o twice.o && ./a.out"), "42\n");
    assert_in_order(&String::from_utf8_lossy(&project.read("server/log")), &["COMPILE_OK", "main.c"]);
}
