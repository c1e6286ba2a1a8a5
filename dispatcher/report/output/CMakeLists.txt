# This folder needs no libtorch. The backend has it built in, and the command loads it as a library
# of its own, so that it starts at once and beside any torch.
add_library(dropcast_output_parts STATIC check_layout.cpp layout.cpp user_files.cpp wording.cpp)
target_link_libraries(dropcast_output_parts PUBLIC dropcast_policies)
target_link_libraries(dropcast_core PUBLIC dropcast_output_parts)

add_library(dropcast_output MODULE exports.cpp
  ${PROJECT_SOURCE_DIR}/support/replace_file.cpp
  ${PROJECT_SOURCE_DIR}/dispatcher/torch/older_libstdcxx.cpp)
target_link_libraries(dropcast_output PRIVATE dropcast_output_parts)
target_link_options(dropcast_output PRIVATE "LINKER:-z,defs,--exclude-libs,ALL")
add_dependencies(dropcast dropcast_output)
install(TARGETS dropcast_output LIBRARY DESTINATION lib)
