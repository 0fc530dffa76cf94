# `cmake --install`, and the .deb that `cpack` makes. Both have the component `common`; the first
# adds `local`, and the second `debian`.
include(GNUInstallDirs)
set(deploy "${CMAKE_CURRENT_LIST_DIR}")
set(data "${CMAKE_INSTALL_DATADIR}")
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME common)

install(TARGETS picket)
install(FILES "${deploy}/systemd/picket.service" DESTINATION lib/systemd/system)
install(FILES "${deploy}/systemd/picket.conf" DESTINATION lib/sysusers.d)
install(FILES "${deploy}/prometheus/alerts.yml" DESTINATION "${data}/picket")
install(FILES "${PROJECT_SOURCE_DIR}/CHANGELOG.md" TYPE DOC)

# Only dpkg knows how to keep an edited file, so only the .deb puts one in /etc.
install(FILES "${deploy}/picket.toml" DESTINATION "${data}/picket" COMPONENT local)
install(FILES "${deploy}/picket.toml" DESTINATION /etc/picket COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC COMPONENT local)
install(FILES "${deploy}/debian/copyright" TYPE DOC COMPONENT debian EXCLUDE_FROM_ALL)

find_program(PYTHON3 python3)
# The generator reads --help as CLI11 lays it out before 2.5.
if(PYTHON3 AND NOT CMAKE_CROSSCOMPILING AND CLI11_VERSION VERSION_LESS 2.5)
  set(manual "${PROJECT_BINARY_DIR}/manual")
  set(pages "${manual}/picket.1.gz" "${manual}/picket.bash" "${manual}/_picket"
            "${manual}/picket.fish")
  file(GLOB generator "${deploy}/manual/*")
  add_custom_command(OUTPUT ${pages} DEPENDS picket ${generator} VERBATIM
    COMMAND "${PYTHON3}" -B "${deploy}/manual/generate.py" "$<TARGET_FILE:picket>" "${manual}"
    COMMENT "Generating the man page and the shell completions")
  add_custom_target(manual ALL DEPENDS ${pages})

  install(FILES "${manual}/picket.1.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${manual}/picket.bash" DESTINATION "${data}/bash-completion/completions"
          RENAME picket)
  install(FILES "${manual}/picket.fish" DESTINATION "${data}/fish/vendor_completions.d")
  install(FILES "${manual}/_picket" DESTINATION "${data}/zsh/site-functions" COMPONENT local)
  install(FILES "${manual}/_picket" DESTINATION "${data}/zsh/vendor-completions"
          COMPONENT debian EXCLUDE_FROM_ALL)
else()
  message(WARNING "No man page or completions: they need python3, CLI11 < 2.5 and a native build")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR}" picket common /
                                 "${PROJECT_BINARY_DIR}" picket debian /)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The picket maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fencing-aware HTTP reverse proxy")
set(CPACK_PACKAGE_DESCRIPTION "picket stands in front of an HTTP API. It refuses writes with stale
fencing tokens, and answers retries from its ledger.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION web)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${deploy}/debian/")
include(CPack)
