# Writes OUTPUT, which defines device_files() with the text of FILES. Their paths start at ROOT.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"kernels/device_files.h\"

std::span<const dropcast::DeviceFile> dropcast::device_files() {
  static constexpr DeviceFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
