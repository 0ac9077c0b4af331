# The runtime chooses by these two, and needs no more of the simulator.
file(GLOB sources CONFIGURE_DEPENDS timing/*.cc tune/*.cc)
collc_library(timing SOURCES ${sources} PUBLIC collc_check collc_engine collc_select collc_synth PRIVATE Boost::headers Threads::Threads)
file(GLOB sources CONFIGURE_DEPENDS mscclpp/*.cc nccl/*.cc plot/*.cc profile/*.cc replay/*.cc workload/*.cc)
collc_library(sim SOURCES ${sources} PUBLIC collc_mscclpp collc_timing PRIVATE Boost::headers nlohmann_json::nlohmann_json)
collc_library(fit FOLDER fit PUBLIC collc_sim PRIVATE Boost::headers ${COLLC_CMINPACK})
target_include_directories(collc_fit SYSTEM PRIVATE ${COLLC_CMINPACK_FOLDER})
collc_library(trace FOLDER trace PUBLIC collc_sim PRIVATE Boost::headers nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(collc_trace SYSTEM PRIVATE ${COLLC_PROTOZERO_FOLDER})
