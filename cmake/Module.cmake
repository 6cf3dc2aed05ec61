# ci_driver_module(NAME [USES module...] [LIBRARIES target...])
#
# One static library from src/NAME/. Its include path has its own public headers and those of the
# modules it USES, and no others, so that a wrong dependency fails to compile. LIBRARIES stay
# private to it.
function(ci_driver_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")

  set(view "${PROJECT_BINARY_DIR}/views/${name}")
  file(MAKE_DIRECTORY "${view}/ci_driver")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/ci_driver/${name}" "${view}/ci_driver/${name}"
       SYMBOLIC)

  list(TRANSFORM arg_USES PREPEND ci_driver_)
  add_library(ci_driver_${name} STATIC ${sources})
  target_include_directories(ci_driver_${name} PUBLIC "${view}")
  target_link_libraries(ci_driver_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()
