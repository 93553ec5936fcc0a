//! Fills the C device extension from the traits of extensions.rs.

use super::callbacks::{Answer, behind, callback, destroy, into_handle, object, status_of};
use super::{Collectives, Graphs, Message, Properties, StreamFailures, Timers};
use crate::error::fail;
use crate::ffi::{slice, slice_mut};
use crate::host::communicator::ID_BYTES;
use crate::sys::{self, C_Device, C_Event, C_Status, C_Stream, PD_DeviceExtension, PD_Graph};
use crate::{DType, DeviceProperties, ReduceOp, Result};
use std::ffi::c_void;
use std::time::Duration;

pub(super) fn fill_properties<D: Properties>(table: &mut PD_DeviceExtension) {
    table.get_properties = callback!(Properties, |id, result: *mut sys::PD_DeviceProperties| {
        let mut known = DeviceProperties::default();
        D::properties(id, &mut known).map(|()| {
            let DeviceProperties { total_memory, compute_units, major, minor } = known;
            let size = (*result).size;
            *result = sys::PD_DeviceProperties { size, total_memory, compute_units, major, minor };
        })
    });
    table.has_dtype = callback!(Properties, |id, dtype: sys::PD_DataType, result: *mut bool| {
        D::has_dtype(id, DType(dtype)).map(|has| result.write(has))
    });
}

pub(super) fn fill_stream_failures<D: StreamFailures>(table: &mut PD_DeviceExtension) {
    table.report_stream_failure = callback!(StreamFailures, |id, stream: C_Stream| {
        object::<D>(id)?.report_stream_failure(behind(stream)?)
    });
}

pub(super) fn fill_timers<D: Timers>(table: &mut PD_DeviceExtension) {
    table.create_timing_event = callback!(Timers, |id, result: *mut C_Event| {
        object::<D>(id)?.create_timing_event().map(|event| result.write(into_handle(event)))
    });
    table.get_elapsed_seconds =
        callback!(Timers, |id, start: C_Event, end: C_Event, result: *mut f64| {
            let seconds = object::<D>(id)?.elapsed_seconds(behind(start)?, behind(end)?);
            seconds.map(|seconds| result.write(seconds))
        });
}

pub(super) fn fill_graphs<D: Graphs>(table: &mut PD_DeviceExtension) {
    table.begin_capture =
        callback!(Graphs, |id, stream: C_Stream| object::<D>(id)?.begin_capture(behind(stream)?));
    table.end_capture = callback!(Graphs, |id, stream: C_Stream, result: *mut PD_Graph| {
        object::<D>(id)?.end_capture(behind(stream)?).map(|graph| result.write(into_handle(graph)))
    });
    table.launch_graph = callback!(Graphs, |id, stream: C_Stream, graph: PD_Graph| {
        object::<D>(id)?.launch_graph(behind(graph)?, behind(stream)?)
    });
    table.destroy_graph = callback!(Graphs, |_id, it: PD_Graph| destroy::<D::Graph, _>(it));
}

/// A later runtime may have more, which the host then serves in another way.
fn reduce_op(code: sys::PD_ReduceOp) -> Result<ReduceOp> {
    use ReduceOp::{Max, Mean, Min, Product, Sum};
    match [Sum, Product, Min, Max, Mean].into_iter().find(|&op| op as u32 == code) {
        Some(op) => Ok(op),
        None => fail!(Unsupported, "the plugin does not know the reduction {code}"),
    }
}

/// # Safety
///
/// The array has `count` messages.
unsafe fn messages(array: *const sys::PD_Message, count: usize) -> Vec<Message> {
    // SAFETY: the caller's promise.
    let all = unsafe { slice(array, count) }.iter();
    all.map(|it| Message { data: it.data.cast(), bytes: it.bytes, peer: it.peer as usize })
        .collect()
}

type Group = sys::PD_NativeCommunicator;

/// A method that queues work. It gets the `$value`s, and then the communicator and the stream.
macro_rules! collective {
    ($method:ident, [$($argument:ident: $type:ty),*] => $($value:expr),*) => {
        callback!(Collectives, |id, stream: C_Stream, group: Group $(, $argument: $type)*| {
            object::<D>(id)?.$method($($value,)* behind(group)?, behind(stream)?)
        })
    };
}

macro_rules! reduction {
    ($method:ident) => {
        collective! {
            $method,
            [to: *mut c_void, from: *const c_void, count: usize, dtype: sys::PD_DataType,
             op: sys::PD_ReduceOp]
                => to.cast(), from.cast(), count, DType(dtype), reduce_op(op)?
        }
    };
}

pub(super) fn fill_collectives<D: Collectives>(table: &mut PD_DeviceExtension) {
    table.make_communicator_id = callback!(Collectives, |id, bytes: *mut c_void| {
        object::<D>(id)?.make_communicator_id(slice_mut(bytes.cast(), ID_BYTES))
    });
    table.create_communicator = callback! {
        Collectives, |id, bytes: *const c_void, rank: i32, count: i32, seconds: f64, out: *mut Group| {
            let (bytes, timeout) = (slice(bytes.cast(), ID_BYTES), Duration::from_secs_f64(seconds));
            let made = object::<D>(id)?.create_communicator(bytes, rank as _, count as _, timeout);
            made.map(|communicator| out.write(into_handle(communicator)))
        }
    };
    table.abort_communicator = callback!(Collectives, |id, group: Group| {
        object::<D>(id)?.abort_communicator(behind(group)?)
    });
    table.check_communicator = callback!(Collectives, |id, group: Group| {
        object::<D>(id)?.check_communicator(behind(group)?)
    });
    table.destroy_communicator =
        callback!(Collectives, |_id, it: Group| destroy::<D::Communicator, _>(it));
    table.all_reduce = reduction!(all_reduce);
    table.reduce_scatter = reduction!(reduce_scatter);
    table.all_gather = collective! {
        all_gather, [to: *mut c_void, from: *const c_void, bytes: usize]
            => to.cast(), from.cast(), bytes
    };
    table.broadcast = collective! {
        broadcast, [data: *mut c_void, bytes: usize, root: i32] => data.cast(), bytes, root as usize
    };
    table.send_and_receive = collective! {
        send_and_receive,
        [sends: *const sys::PD_Message, send_count: usize, receives: *const sys::PD_Message,
         receive_count: usize]
            => &messages(sends, send_count), &messages(receives, receive_count)
    };
}
