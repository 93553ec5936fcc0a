//! Failures.

use crate::sys;
use std::fmt;

/// What every function that can fail gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! kinds {
    ($($(#[$doc:meta])+ $kind:ident = $code:ident,)*) => {
        /// The cause of an [`Error`]. One that a later runtime adds reads as `Internal`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$doc])+ $kind),* }

        impl ErrorKind {
            pub(crate) fn from_code(code: sys::PD_ErrorCode) -> Self {
                match code { $(sys::$code => Self::$kind,)* _ => Self::Internal }
            }

            pub(crate) fn code(self) -> sys::PD_ErrorCode {
                match self { $(Self::$kind => sys::$code),* }
            }
        }
    };
}

kinds! {
    /// A bad shape or value, or storage that is borrowed.
    InvalidArgument = PD_ERROR_INVALID_ARGUMENT,
    /// A wrong dtype, or a wrong kind or number of arguments.
    WrongType = PD_ERROR_WRONG_TYPE,
    /// An index or an axis.
    OutOfRange = PD_ERROR_OUT_OF_RANGE,
    /// No such op, device or plugin, or no libpdplug.
    NotFound = PD_ERROR_NOT_FOUND,
    /// No kernel or feature. From a device's kernel, it leaves the call to the CPU.
    Unsupported = PD_ERROR_UNSUPPORTED,
    /// No room on the host or the device.
    OutOfMemory = PD_ERROR_OUT_OF_MEMORY,
    /// A write to memory that is read-only.
    ReadOnly = PD_ERROR_READ_ONLY,
    /// A plugin was refused at load.
    Plugin = PD_ERROR_PLUGIN,
    /// A device callback or queued work failed.
    Device = PD_ERROR_DEVICE,
    /// A kernel failed.
    Kernel = PD_ERROR_KERNEL,
    /// Anything else.
    Internal = PD_ERROR_INTERNAL,
    /// A wait that the thread's `PD_SetInterruptCheck` cut short.
    Interrupted = PD_ERROR_INTERRUPTED,
}

/// A failure, with a message that names its cause.
///
/// ```
/// let error = pdplug::Place::new("simm").unwrap_err();
/// assert_eq!(error.kind(), pdplug::ErrorKind::NotFound);
/// assert!(error.message().ends_with("did you mean 'sim'?"));
/// ```
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// For a kernel or a device to fail with. The caller gets both.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The cause, for a program.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, for a person.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error of that kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
