include(GNUInstallDirs)
install(TARGETS echelon)
