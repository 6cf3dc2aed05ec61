cmake_minimum_required(VERSION 3.25)
project(ci-driver VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A GitHub Actions orchestrator for GPU compiler projects")

option(CI_DRIVER_TESTS "Build the unit tests" OFF)
option(CI_DRIVER_SELF_CONTAINED "Link statically; it takes Debian 12's libraries" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wold-style-cast)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang) # Its -Wconversion takes in more than GCC's.
  add_compile_options(-Wno-sign-conversion)
else() # GCC's optimiser reports correct uses of std::optional.
  add_compile_options(-Wno-maybe-uninitialized)
endif()
# CI makes exactly this build, with Debian 12's GCC, so no user can meet a warning that CI has not.
if(CI_DRIVER_SELF_CONTAINED AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
   AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\."
   AND CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O2 -DNDEBUG")
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
# A unity build takes each module whole, so that adding a file never changes which others meet.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, a build in another checkout, such as pip's, finds the same objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

include(cmake/Dependencies.cmake)
include(cmake/EmbedTemplates.cmake)
include(cmake/Module.cmake)
include(cmake/Notices.cmake)
include(cmake/SelfContained.cmake)
include(cmake/Version.cmake)

ci_driver_module(base LIBRARIES deps::spdlog deps::crypto deps::re2 deps::unistring deps::utf8proc
                                Threads::Threads)
target_link_libraries(ci_driver_base PUBLIC ${fmt_target} nlohmann_json::nlohmann_json)
target_include_directories(ci_driver_base SYSTEM PRIVATE "${MUSTACHE_INCLUDE_DIR}")
ci_driver_embed_templates(ci_driver_base)

ci_driver_module(core USES base LIBRARIES deps::xxhash)
ci_driver_module(archive USES core LIBRARIES deps::archive deps::zstd)
ci_driver_module(expr USES base)
ci_driver_module(yaml USES base LIBRARIES deps::yaml-cpp)
ci_driver_module(matrix USES core expr yaml)
ci_driver_module(http USES base LIBRARIES deps::curl deps::crypto)
ci_driver_module(git USES base LIBRARIES deps::git2 Threads::Threads)
ci_driver_module(github USES archive http)
ci_driver_module(plan USES matrix LIBRARIES deps::cmark-gfm)
ci_driver_module(process USES base)
ci_driver_module(gpu USES process LIBRARIES Threads::Threads)
ci_driver_module(observe USES core git process LIBRARIES Threads::Threads)
ci_driver_module(results USES core LIBRARIES deps::pugixml)
ci_driver_module(cutoff USES plan results)
ci_driver_module(analysis USES matrix results)
ci_driver_module(areas USES plan results)
ci_driver_module(store USES core http process LIBRARIES deps::pugixml deps::zstd)
ci_driver_module(history USES analysis store github LIBRARIES deps::sqlite3 deps::zstd)
ci_driver_module(inputs USES matrix store github)
ci_driver_module(facts USES cutoff git github history inputs observe)
ci_driver_module(generate USES plan)
ci_driver_module(run USES cutoff inputs gpu github observe LIBRARIES Threads::Threads)
ci_driver_module(console USES run)
ci_driver_module(report USES analysis cutoff)
ci_driver_module(importer USES generate)
ci_driver_module(starter USES importer)
target_include_directories(ci_driver_starter SYSTEM PRIVATE "${TOML_INCLUDE_DIR}")
# toml++ is slow to compile. On its own, that file changes with none of our headers.
set_property(SOURCE src/starter/pyproject.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
ci_driver_module(app USES areas facts generate run report starter)
ci_driver_module(cli USES app console LIBRARIES CLI11::CLI11)

add_executable(ci-driver src/main.cpp)
target_link_libraries(ci-driver PRIVATE ci_driver_cli)
if(CI_DRIVER_SELF_CONTAINED)
  ci_driver_self_contained(ci-driver)
endif()
ci_driver_embed_version(ci-driver)
ci_driver_embed_notices(ci-driver)

include(cmake/Install.cmake)

if(CI_DRIVER_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
