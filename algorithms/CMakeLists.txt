collc_embed(built_in_files algorithms/built_in.h *.coll)
collc_library(algorithms SOURCES ${CMAKE_CURRENT_BINARY_DIR}/built_in_files.cc)
