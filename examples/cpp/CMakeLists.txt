# cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH="$(dropcast path --cmake)"
cmake_minimum_required(VERSION 3.25)
project(dropcast_example CXX)

if(NOT TARGET dropcast::dropcast)
  find_package(dropcast REQUIRED)
endif()

add_executable(train_text train_text.cpp)
# A program that already links libtorch keeps its own way, and leaves out dropcast::torch.
target_link_libraries(train_text PRIVATE dropcast::dropcast dropcast::torch)
