if(SKBUILD) # A wheel, whose scripts pip puts on the PATH.
  install(TARGETS ci-driver DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  return()
endif()

include(GNUInstallDirs)
install(TARGETS ci-driver)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The ci-driver project")
set(CPACK_PACKAGE_FILE_NAME "ci-driver-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, python3-venv")
include(CPack)
