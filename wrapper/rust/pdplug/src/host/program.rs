//! Recording calls once, and replaying them.

use super::arguments::{Arguments, Borrowed};
use super::borrow::Access;
use super::recording::{Accesses, Logging, refuse};
use crate::error::fail;
use crate::ffi::{checked, sized, valid_text};
use crate::{Input, Output, Place, Result, Stream, Tensor, sys};

/// Makes a [`Program`] from the calls that a function makes on one place.
///
/// ```
/// use pdplug::{Op, Place, Recorder, Tensor};
///
/// let device = Place::new("sim:0")?;
/// let weight = Tensor::from_slice(&[2, 3], &[2])?.to(device)?;
/// let program = Recorder::new(device).record(&[&weight], |inputs| {
///     Ok(vec![Op::new("multiply").call(&[&inputs[0], &inputs[0]])?])
/// })?;
/// assert_eq!(program.replay(&[&weight])?[0].to_vec::<i32>()?, [4, 9]);
/// # Ok::<(), pdplug::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Recorder {
    place: Place,
    flags: u32,
}

struct Recording(*mut sys::PD_Recording);

impl Drop for Recording {
    fn drop(&mut self) {
        // SAFETY: it is ours, and this is the thread that made it.
        unsafe { sys::PD_DeleteRecording(self.0) }
    }
}

impl Recorder {
    /// For calls on `place`.
    pub fn new(place: Place) -> Self {
        Self { place, flags: 0 }
    }

    /// The program keeps every call as it was recorded.
    pub fn without_fusion(self) -> Self {
        Self { flags: self.flags | sys::PD_PROGRAM_NO_FUSION, ..self }
    }

    /// The program launches each kernel, even on a device with native graphs.
    pub fn without_graphs(self) -> Self {
        Self { flags: self.flags | sys::PD_PROGRAM_NO_GRAPHS, ..self }
    }

    /// Calls `function` once, and records the ops and copies that this thread makes on the place.
    /// They are checked, but do not run.
    ///
    /// The function gets a tensor like each of `examples`, and returns the program's outputs. Those
    /// tensors, and every result of a recorded call, have no values and cannot be used once it has
    /// returned. The program keeps any other tensor that a call used, such as a weight, and each
    /// replay reads and writes that same storage.
    ///
    /// Inside the function, these fail with [`Unsupported`](crate::ErrorKind::Unsupported):
    ///
    /// - `read`, `write` and `to_vec` of a tensor that is on the place or is pinned.
    /// - [`Stream::scope`], [`Event::record`](crate::Event::record) and another recording.
    /// - `Tensor::zeros` and `Tensor::from_slice`, if the place is the CPU.
    pub fn record(
        self,
        examples: &[&Tensor],
        function: impl FnOnce(Vec<Tensor>) -> Result<Vec<Tensor>>,
    ) -> Result<Program> {
        refuse("another recording")?;
        // Calls on any other place would run, and could write an example.
        if let Some(example) = examples.iter().find(|example| example.place() != self.place) {
            fail!(InvalidArgument, "the recording is on {}, but got {example:?}", self.place);
        }
        let mut borrowed = Borrowed::default();
        let lent = examples.iter().map(|example| borrowed.add(example, Access::Read));
        let inputs = lent.collect::<Result<Vec<_>>>()?;
        let _claims = borrowed.claim()?;
        // On any other stream, the calls of other threads would be recorded, unseen by the log.
        Stream::default_on(self.place).scope(|| {
            let logging = Logging::begin(self.place, examples);
            // SAFETY: the place is valid.
            let recording = Recording(unsafe { checked!(PD_NewRecording(self.place.0)) }?);
            let results = function(logging.inputs()?)?;
            let lent = results.iter().map(|result| borrowed.add(result, Access::Read));
            let outputs = lent.collect::<Result<Vec<_>>>()?;
            let accesses = logging.finish();
            // SAFETY: the handles are valid.
            let handle = unsafe {
                checked!(PD_RecordingFinish(
                    recording.0,
                    inputs.as_ptr(),
                    inputs.len(),
                    outputs.as_ptr(),
                    outputs.len(),
                    self.flags,
                ))
            }?;
            Ok(Program { handle, accesses, output_count: outputs.len() })
        })
    }
}

/// Calls that a [`Recorder`] has recorded and fused. Replays that are queued outlast it.
///
/// A replay borrows its inputs and the tensors that the program keeps, as a call borrows its
/// arguments. It borrows for writing those that a recorded call wrote.
#[derive(Debug)]
pub struct Program {
    handle: *mut sys::PD_Program,
    accesses: Accesses,
    output_count: usize,
}

// SAFETY: program.h allows any thread.
unsafe impl Send for Program {}
// SAFETY: program.h has replays on several threads take turns.
unsafe impl Sync for Program {}

/// A step in the making of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Stage {
    /// The calls, as they were made.
    Recorded = sys::PD_PROGRAM_RECORDED,
    /// After fusion, and without dead work or needless copies.
    Fused = sys::PD_PROGRAM_FUSED,
    /// With each composite replaced by the kernels that it launches.
    Launches = sys::PD_PROGRAM_LAUNCHES,
}

/// Figures from [`Program::stats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramStats {
    /// The number of calls at [`Stage::Recorded`].
    pub recorded_calls: u64,
    /// The number of calls at [`Stage::Fused`].
    pub fused_calls: u64,
    /// The number of calls at [`Stage::Launches`].
    pub launches: u64,
    /// The size of the block that a replay takes for all of its temporaries.
    pub temporary_bytes: u64,
    /// How many kernels and copies the latest replay queued one by one.
    pub plain_launches: u64,
    /// How many native graphs the latest replay queued.
    pub graph_launches: u64,
}

impl Program {
    /// Queues the calls on the current stream of the program's place, and returns their outputs.
    pub fn replay(&self, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let mut results: Vec<Option<Tensor>> = (0..self.output_count).map(|_| None).collect();
        let mut outputs: Vec<_> = results.iter_mut().map(|it| it as &mut dyn Output).collect();
        self.replay_into(inputs, &mut outputs)?;
        Ok(results.into_iter().flatten().collect())
    }

    /// The same, with an entry for each output, as for [`Op::call_into`](crate::Op::call_into).
    pub fn replay_into(&self, inputs: &[&Tensor], outputs: &mut [&mut dyn Output]) -> Result<()> {
        let inputs: Vec<_> = inputs.iter().map(|&input| input as &dyn Input).collect();
        let mut call = Arguments::default().lend(&inputs, outputs)?;
        call.write_inputs(&inputs, self.accesses.inputs.iter().map(|&it| it == Access::Write))?;
        for (tensor, access) in &self.accesses.kept {
            call.borrow(tensor, *access)?;
        }
        // SAFETY: every pointer lasts for the call, and all the storage that it uses is claimed.
        call.run(outputs, |ins, outs| unsafe {
            let (ins_at, outs_at) = (ins.as_ptr(), outs.as_ptr());
            checked!(PD_ProgramReplay(self.handle, ins_at, ins.len(), outs_at, outs.len()))
        })
    }

    /// Whether a replay would take these inputs. Each needs its example's place, dtype, shape and
    /// strides, and what the program writes must overlap nothing else that it uses.
    pub fn accepts(&self, inputs: &[&Tensor]) -> Result<bool> {
        let inputs: Vec<_> = inputs.iter().map(|input| input.as_raw()).collect();
        // SAFETY: the handles are valid.
        unsafe { checked!(PD_ProgramAccepts(self.handle, inputs.as_ptr(), inputs.len())) }
    }

    /// A listing for people, with a line for each call.
    pub fn text(&self, stage: Stage) -> Result<&str> {
        // SAFETY: the text lasts as long as the program.
        unsafe { Ok(valid_text(checked!(PD_ProgramGetText(self.handle, stage as _))?)) }
    }

    /// The program's size, and what its latest replay queued.
    pub fn stats(&self) -> Result<ProgramStats> {
        let mut stats = sized!(PD_ProgramStats);
        // SAFETY: the handle is valid, and the struct has its size.
        unsafe { checked!(PD_ProgramGetStats(self.handle, &mut stats)) }?;
        let [recorded_calls, fused_calls, launches] = stats.calls;
        Ok(ProgramStats {
            recorded_calls,
            fused_calls,
            launches,
            temporary_bytes: stats.temporary_bytes,
            plain_launches: stats.plain_launches,
            graph_launches: stats.graph_launches,
        })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { sys::PD_DeleteProgram(self.handle) }
    }
}
