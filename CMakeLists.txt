cmake_minimum_required(VERSION 3.25)
project(ci-driver VERSION 0.1.0 LANGUAGES CXX)

option(CI_DRIVER_TESTS "Build the unit tests" OFF)
option(CI_DRIVER_QUICK_START "Link Debian's static libgit2 and libarchive" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wold-style-cast)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/EmbedTemplates.cmake)
include(cmake/Module.cmake)

ci_driver_module(base LIBRARIES spdlog::spdlog OpenSSL::Crypto PkgConfig::re2 PkgConfig::utf8proc
                 Threads::Threads)
target_link_libraries(ci_driver_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
ci_driver_embed_templates(ci_driver_base)

ci_driver_module(expr USES base)
ci_driver_module(yaml USES base LIBRARIES yaml-cpp)
ci_driver_module(matrix USES expr yaml)
ci_driver_module(http USES base LIBRARIES ci_driver_curl_headers)
ci_driver_module(git USES base LIBRARIES PkgConfig::git2)
ci_driver_module(github USES http)
ci_driver_module(plan USES matrix)
ci_driver_module(process USES base)
ci_driver_module(gpu USES process LIBRARIES Threads::Threads)
ci_driver_module(results USES base LIBRARIES pugixml::pugixml)
ci_driver_module(store USES github process LIBRARIES LibArchive::LibArchive PkgConfig::zstd)
ci_driver_module(supply USES matrix store)
ci_driver_module(facts USES plan git github supply)
ci_driver_module(generate USES plan)
ci_driver_module(run USES plan supply gpu results github LIBRARIES Threads::Threads)
ci_driver_module(report USES plan results)
target_include_directories(ci_driver_report SYSTEM PRIVATE "${MUSTACHE_INCLUDE_DIR}")
ci_driver_module(cli USES facts generate run report LIBRARIES CLI11::CLI11)
set_property(SOURCE src/cli/options.cpp PROPERTY COMPILE_DEFINITIONS
             CI_DRIVER_VERSION="${PROJECT_VERSION}")

add_executable(ci-driver src/main.cpp)
target_link_libraries(ci-driver PRIVATE ci_driver_cli)

install(TARGETS ci-driver)
install(DIRECTORY docs/ TYPE DOC)

if(CI_DRIVER_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
