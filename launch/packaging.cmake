# What an installation holds besides the library and the programs, and the archive that `cpack` makes of it.
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY slurm apps/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/sluice)

set(module_folder ${CMAKE_INSTALL_DATADIR}/modulefiles)
file(RELATIVE_PATH module_to_prefix /prefix/${module_folder}/sluice /prefix)
configure_file(${CMAKE_CURRENT_LIST_DIR}/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile DESTINATION ${module_folder}/sluice RENAME ${PROJECT_VERSION})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME sluice-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
