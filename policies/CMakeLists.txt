file(GLOB_RECURSE policy_sources CONFIGURE_DEPENDS *.cpp)
add_library(dropcast_policies STATIC ${policy_sources})
target_link_libraries(dropcast_policies PUBLIC dropcast_headers)
