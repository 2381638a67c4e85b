# Assembles explaunch.h. Of each header below it takes what follows a line "// Plugin API:", up to a
# line "// Internal:" or the end. Those parts may use only earlier ones and the template's names.

set(plugin_headers
    core/status.h core/arena.h core/memory.h core/files.h core/text.h core/dtype.h core/array.h
    core/component.h core/options.h core/plugin_entry.h core/activity.h
    worker/graph/variables.h worker/graph/graph.h worker/device/routines.h worker/graph/ops.h
    worker/device/kernels/functions.h worker/graph/ops/arithmetic.h worker/graph/ops/spatial.h
    worker/graph/ops/sequence.h worker/graph/ops/attention.h worker/graph/ops/losses.h
    worker/graph/ops/metrics.h worker/model/layer.h worker/model/loss.h
    worker/device/kernels/edges.h worker/device/kernels/pixel_moves.h
    worker/data/transforms/image.h worker/data/transforms/transform.h worker/data/dataset.h
    worker/data/collate.h
    worker/data/batch.h worker/task/task.h worker/optim/scheduler.h worker/optim/clipper.h
    worker/device/kernels/update.h worker/optim/terms.h worker/optim/optimizer.h
    worker/data/sampling/sampler.h worker/init/initialiser.h worker/callbacks/callback.h
    worker/loggers/logger.h)

function(append_plugin_parts header)
  file(READ ${PROJECT_SOURCE_DIR}/${header} rest)
  set(mark "// Plugin API:\n")
  string(LENGTH "${mark}" mark_length)
  string(FIND "${rest}" "${mark}" begin)
  if(begin EQUAL -1)
    message(FATAL_ERROR "${header} has no line ${mark}")
  endif()
  string(APPEND plugin_declarations "\n// ---- ${header} ----\n")
  while(NOT begin EQUAL -1)
    math(EXPR begin "${begin} + ${mark_length}")
    string(SUBSTRING "${rest}" ${begin} -1 rest)
    string(FIND "${rest}" "\n// Internal:\n" end)
    string(SUBSTRING "${rest}" 0 ${end} part)
    string(APPEND plugin_declarations "${part}")
    string(FIND "${rest}" "${mark}" begin)
  endwhile()
  set(plugin_declarations "${plugin_declarations}" PARENT_SCOPE)
endfunction()

set(plugin_declarations "")
foreach(header ${plugin_headers})
  append_plugin_parts(${header})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plugin_headers})

# A changed comment or line break leaves built plugins usable.
string(REGEX REPLACE "//[^\n]*|[ \n\\]+" "" plugin_layout "${plugin_declarations}")
string(SHA256 plugin_layout "${plugin_layout}")
string(SUBSTRING ${plugin_layout} 0 16 plugin_layout)
set(plugin_layout 0x${plugin_layout}U)

configure_file(cmake/explaunch.h.in include/explaunch.h @ONLY)
set_property(SOURCE worker/plugins.c PROPERTY COMPILE_DEFINITIONS XL_PLUGIN_LAYOUT=${plugin_layout})
