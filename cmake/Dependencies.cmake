find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(git2 REQUIRED IMPORTED_TARGET libgit2>=1.5)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)

# libcurl is loaded at run time, on the first request.
add_library(ci_driver_curl_headers INTERFACE)
target_include_directories(ci_driver_curl_headers SYSTEM INTERFACE ${CURL_INCLUDE_DIRS})

# Start-up is most of a small plan's time, and these two libraries are most of start-up. The shared
# libarchive loads libxml2 and ICU for formats that are never used, and libgit2 parses every CA
# certificate although it never connects.
if(CI_DRIVER_QUICK_START)
  foreach(name archive zstd z acl git2)
    find_library(${name}_STATIC_LIBRARY lib${name}.a REQUIRED)
  endforeach()
  set_target_properties(LibArchive::LibArchive PROPERTIES
    IMPORTED_LOCATION "${archive_STATIC_LIBRARY}"
    INTERFACE_LINK_LIBRARIES "${zstd_STATIC_LIBRARY};${z_STATIC_LIBRARY};${acl_STATIC_LIBRARY}"
    INTERFACE_LINK_OPTIONS "LINKER:--gc-sections")

  set_target_properties(PkgConfig::zstd PROPERTIES INTERFACE_LINK_LIBRARIES "${zstd_STATIC_LIBRARY}")
  list(REMOVE_ITEM git2_STATIC_LIBRARIES git2)
  set_target_properties(PkgConfig::git2 PROPERTIES
    INTERFACE_LINK_LIBRARIES "${git2_STATIC_LIBRARY};${git2_STATIC_LIBRARIES};-l:libgssapi_krb5.so.2"
    INTERFACE_LINK_OPTIONS "LINKER:--wrap=git_mbedtls_stream_global_init")
endif()
