collc_embed(network_presets compiler/topology/network_file.h *.toml)
collc_library(presets SOURCES ${CMAKE_CURRENT_BINARY_DIR}/network_presets.cc PRIVATE collc_schedule)
