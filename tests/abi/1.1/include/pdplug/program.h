/* Programs: calls that are recorded once, and then replayed. docs/programs.md is the guide. */
#ifndef PDPLUG_PROGRAM_H
#define PDPLUG_PROGRAM_H

#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* Calls that are being recorded. Only the thread that made it may use the handle. */
typedef struct PD_Recording PD_Recording;

/* A finished recording. Any thread may use it, and replays on several threads take turns. */
typedef struct PD_Program PD_Program;

/* Starts to record on the current stream of `place`; NULL means the host. Ops, copies and
 * allocations on that stream are then checked and recorded, and nothing runs: results have a dtype
 * and dims, but no values. On a default stream only this thread's calls are recorded. On any other
 * stream every thread's are, and so are those of a stream that waits for one of its events.
 *
 * A call that needs a value on the host, or whose result's dims depend on values, fails with
 * PD_ERROR_UNSUPPORTED, and the recording goes on without it. A copy from the host takes the values
 * of the moment, unless it is a non-blocking one from pinned memory, which each replay reads anew.
 * The caller owns the result. Since 1.1. */
PD_Recording* PD_NewRecording(PD_Place* place, PD_Status* status);

/* Ends the recording, if it has not been finished. NULL is allowed. Since 1.1. */
void PD_DeleteRecording(PD_Recording* recording);

/* Whether this thread's calls on `place` are being recorded. NULL means the host. Since 1.1. */
bool PD_PlaceIsRecording(PD_Place* place, PD_Status* status);

/* For a framework with a generator of its own, while this thread's calls on `place` are being
 * recorded. Gives a placeholder for the `seed` attribute of any number of built-in ops. Each replay
 * calls `draw(user)` once, on the replaying thread, and those ops get its result. `draw` must not
 * replay the program. `release(user)` may be NULL. On success it runs once, on any thread, when
 * neither the recording nor its program needs `user`. Since 1.1. */
int32_t PD_PlaceRecordSeed(PD_Place* place, int32_t (*draw)(void* user),
                           void (*release)(void* user), void* user, PD_Status* status);

/* The flags of PD_RecordingFinish. Since 1.1. */
enum {
  PD_PROGRAM_NO_FUSION = 1, /* keeps every call as it was recorded */
  PD_PROGRAM_NO_GRAPHS = 2  /* launches each kernel, even on a device with native graphs */
};

/* Ends the recording, even if this fails, and gives a program that the caller owns.
 *
 * `inputs` are the tensors that each replay is given anew, and `outputs` those that it gives back.
 * The handles passed here are only looked at, and no replay writes the memory of these `outputs`.
 * Of the other tensors that the calls used, the program keeps the storage of each that came from
 * before the recording or that still has a handle: every replay reads and writes that same memory.
 * The rest are its temporaries. Memory that is only borrowed (see PD_NewTensorFromMemory, with a
 * NULL `release`) cannot be kept, so it must be an input's. `flags` holds PD_PROGRAM_* bits.
 *
 * If the program has constants, this computes them and waits for their stream. A failure of the
 * work on that stream then gives PD_ERROR_DEVICE, and no program. Since 1.1. */
PD_Program* PD_RecordingFinish(PD_Recording* recording, PD_Tensor* const* inputs,
                               size_t input_count, PD_Tensor* const* outputs, size_t output_count,
                               uint32_t flags, PD_Status* status);

/* Replays that are still queued run to their end. NULL is allowed. Since 1.1. */
void PD_DeleteProgram(PD_Program* program);

/* Whether PD_ProgramReplay would take these inputs. Each must have the place, dtype, dims and
 * strides of the recorded one. Those that shared storage must do so in the same way, and what the
 * program writes must overlap nothing else that it uses. Since 1.1. */
bool PD_ProgramAccepts(PD_Program* program, PD_Tensor* const* inputs, size_t input_count,
                       PD_Status* status);

/* Queues the program on the current stream of its place, which need not be the recording's. As in
 * PD_CallOp, an output without storage receives a new tensor, and one with storage is written in
 * place. Inputs that it does not accept are refused before anything runs. Since 1.1. */
void PD_ProgramReplay(PD_Program* program, PD_Tensor* const* inputs, size_t input_count,
                      PD_Tensor* const* outputs, size_t output_count, PD_Status* status);

typedef enum PD_ProgramStage {
  PD_PROGRAM_RECORDED = 0, /* the calls, as they were made */
  PD_PROGRAM_FUSED = 1,    /* after fusion, and without dead work or needless copies */
  PD_PROGRAM_LAUNCHES = 2, /* with each composite replaced by the kernels that it launches */
  PD_PROGRAM_STAGE_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_ProgramStage;

/* A listing for people, with a line for each call. The text lasts as long as the program does.
 * Since 1.1. */
const char* PD_ProgramGetText(PD_Program* program, PD_ProgramStage stage, PD_Status* status);

typedef struct PD_ProgramStats {
  size_t size;
  uint64_t input_count;
  uint64_t output_count;
  uint64_t calls[3];        /* by PD_ProgramStage */
  uint64_t temporary_bytes; /* the block that a replay takes for all of its temporaries */
  /* What the latest replay queued: kernels and copies one by one, and native graphs. */
  uint64_t plain_launches;
  uint64_t graph_launches;
} PD_ProgramStats;

/* The caller sets `stats->size`. Since 1.1. */
void PD_ProgramGetStats(PD_Program* program, PD_ProgramStats* stats, PD_Status* status);

PD_DETAIL_END_C
#endif
