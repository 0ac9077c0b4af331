collc_library(sim FOLDER . PUBLIC collc_engine collc_compiler PRIVATE Boost::headers)
