add_library(dropcast_rnn STATIC flat_weights.cpp lstm.cpp lstm_layer.cpp)
target_link_libraries(dropcast_rnn PUBLIC dropcast_kernels)
