# Compiles every file under templates/ into TARGET, for ci_driver/base/templates.hpp.
#
# A recipe's `@plugins_digest@` becomes a digest of templates/plugins/. That makes the plug-ins part
# of the recipe's text, and so of the fingerprint of each job that uses it.
function(ci_driver_embed_templates target)
  set(root "${PROJECT_SOURCE_DIR}/templates")
  file(GLOB_RECURSE names RELATIVE "${root}" CONFIGURE_DEPENDS "${root}/*")
  list(FILTER names EXCLUDE REGEX "__pycache__")

  set(digest "")
  foreach(name IN LISTS names)
    if(name MATCHES "^plugins/")
      file(SHA256 "${root}/${name}" content)
      string(SHA256 digest "${digest} ${name} ${content}")
    endif()
  endforeach()
  string(SUBSTRING "${digest}" 0 16 digest)

  set(entries "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${root}/${name}")
    file(READ "${root}/${name}" text)
    string(REPLACE "@plugins_digest@" "${digest}" text "${text}")
    string(APPEND entries "Embedded{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file("${PROJECT_SOURCE_DIR}/src/base/templates.cpp.in" templates.cpp @ONLY)
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/templates.cpp")
endfunction()
