find_package(Catch2 REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(dropcast_tests ${test_sources})
target_link_libraries(dropcast_tests PRIVATE
  dropcast::dropcast dropcast_core dropcast::torch)
# Optimising the tests would take longer than running them.
target_compile_options(dropcast_tests PRIVATE -O0)
if(Catch2_VERSION VERSION_LESS 3)
  target_sources(dropcast_tests PRIVATE catch2_main.cpp)
  set_source_files_properties(catch2_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(dropcast_tests PRIVATE Catch2::Catch2)
else()
  target_link_libraries(dropcast_tests PRIVATE Catch2::Catch2WithMain)
endif()

add_test(NAME dropcast_tests COMMAND dropcast_tests)
