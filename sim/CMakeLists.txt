collc_library(sim FOLDER . PUBLIC collc_engine collc_compiler collc_table PRIVATE Boost::headers)
collc_embed(network_presets sim/network_file.h presets/*.toml)
target_sources(collc_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/network_presets.cc)
