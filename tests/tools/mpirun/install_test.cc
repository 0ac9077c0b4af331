#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using Installation = InDirectory;

TEST_F(Installation, WorksAfterItIsMoved) {
  write("app/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nfind_package(collc 1 REQUIRED)\n"
        "add_executable(app $ENV{SOURCE}/tests/fixtures/1.0/client.cc)\ntarget_link_libraries(app "
        "collc::collc collc::collc_offload)\n");
  EXPECT_THAT(run(fmt::format(
                  "cmake --install $BUILD --prefix first; mv first moved; export PATH=$PWD/moved/bin:$PATH\n"
                  "collc compile moved/share/collc/algorithms/allreduce/ring.coll --ranks 2 -o r.xml\n"
                  "collsim r.xml --network moved/share/collc/networks/ethernet.toml; mpirun -n 2 collrun "
                  "r.xml --size 1K\n"
                  "cmake -S app -B app/build -DCMAKE_PREFIX_PATH=$PWD/moved -DCMAKE_CXX_FLAGS='{}'; cmake "
                  "--build app/build\n"
                  "mpirun -n 2 app/build/app",
                  kSanitizerFlags)),
              Exits(0));
  EXPECT_THAT(run("export LD_PRELOAD=$(ldd moved/lib/libcollc.so | awk '/libasan/ {print $3}') "
                  "ASAN_OPTIONS=detect_leaks=0\n"
                  "mkdir site; ln -s $PWD/moved/lib/openmpi/mca_coll_collc.so site\n"
                  "COLLC_REPORT=1 mpirun -n 2 --mca mca_base_component_path site:SYSTEM_DEFAULT --mca "
                  "coll_collc_enable 1 "
                  "dropin_tests --gtest_filter='OneCall.*'"),
              ExitsSaying(0, "1 call handled by"));
  EXPECT_THAT(read("moved/share/man/man1/collrun.1"), ::testing::HasSubstr(".SH COLLRUN SERVE"));
  EXPECT_THAT(run("source moved/share/bash-completion/completions/collc; COMP_WORDS=(collc compile "
                  "--ranks-p); COMP_CWORD=2\n"
                  "_collc_complete collc || true; echo ${COMPREPLY[0]}"),
              ExitsSaying(0, "--ranks-per-node"));
  const auto completion_of = [&](std::string_view words) {
    return run(fmt::format("source moved/share/bash-completion/completions/collc; COMP_WORDS=({}); "
                           "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                           "_collc_complete ${{COMP_WORDS[0]}} || true; echo ${{COMPREPLY[*]}}",
                           words))
        .out;
  };
  EXPECT_EQ(completion_of("collsim --network dgx1"), "dgx1\n");
  EXPECT_EQ(completion_of("collrun -d bf"), "bfloat16\n");
  EXPECT_EQ(completion_of("collc check --strict allreduce/swi"), "allreduce/swing\n");
  EXPECT_EQ(completion_of("collc compile -o allreduce/swi"), "\n");
  EXPECT_THAT(run("moved/bin/collc-loopback env; moved/bin/collc-cluster || test -f "
                  "moved/share/collc/tools/netns/wire.py"),
              ExitsSaying(0, "UCX_NET_DEVICES=lo"));
  EXPECT_THAT(run("echo '#include <collc/version.h>\nCOLLC_VERSION_STRING' | c++ -E -P -I moved/include - | "
                  "grep \"$(collc --version | cut -d' ' -f2)\""),
              Exits(0));
}

TEST_F(Installation, RunsProgramsOfEveryRelease) {
  for (const char* release : {"1.0", "1.1", "1.2"}) {
    EXPECT_THAT(
        run(fmt::format("mpicxx -std=c++20 {} -I $BUILD/include $SOURCE/tests/fixtures/{}/client.cc -L "
                        "$BUILD/lib -Wl,-rpath,$BUILD/lib -lcollc -lcollc_offload -o app; mpirun -n 3 ./app",
                        kSanitizerFlags, release)),
        Exits(0));
  }
}

TEST_F(Installation, ConfiguresWithoutUcxAndMpi) {
  EXPECT_THAT(run("cmake -S $SOURCE -B b -G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "
                  "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON; ninja -C b -n collc collsim"),
              ExitsSaying(0, "Left out: collrun"));
}

TEST_F(Installation, ConfiguresWithAnMpiThatLacksItsHeaders) {
  write("bare/mpicc",
        "#!/bin/sh\ncase $1 in *incdirs) echo /no/such/include ;; *compile) echo -I/no/such/include ;; *) "
        "echo -lmpi ;; esac\n");
  EXPECT_THAT(run("chmod +x bare/mpicc; PATH=$PWD/bare:$PATH cmake -S $SOURCE -B b -G Ninja"),
              ExitsSaying(0, "Without MPI, libcollc needs"));
}

TEST_F(Installation, TakesLibrariesFromACondaEnvironmentOnlyWhenAsked) {
  write("conda/lib/cmake/fmt/fmt-config-version.cmake",
        "set(PACKAGE_VERSION 12.0.0)\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n");
  write("conda/lib/cmake/fmt/fmt-config.cmake", "message(FATAL_ERROR \"conda's fmt\")\n");
  EXPECT_THAT(run("PATH=$PWD/conda/bin:$PATH cmake -S $SOURCE -B active -G Ninja"), Exits(0));
  EXPECT_THAT(run("CMAKE_PREFIX_PATH=$PWD/conda cmake -S $SOURCE -B asked -G Ninja"),
              ExitsSaying(1, "conda's fmt"));
}

TEST_F(Installation, TheLibrariesExportOnlyThePublicNames) {
  const Outcome outcome =
      run("nm -DC --defined-only $BUILD/lib/libcollc.so $BUILD/lib/libcollc_offload.so | grep ' [A-Za-z] ' > "
          "all\n"
          "grep -c Communicator all; ! grep -vE "
          "'collc::(Communicator|Counts|DirectoryBootstrap|Request|OffloadClient|Ticket|steps|[A-Za-z]*Error)"
          "' all");
  EXPECT_THAT(outcome, Exits(0));
  EXPECT_THAT(run("ldd $BUILD/lib/libcollc_offload.so $BUILD/bin/collc $BUILD/bin/collsim | grep libmpi"),
              Exits(1));
}

}  // namespace
}  // namespace collc::test
