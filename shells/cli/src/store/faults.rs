//! What can be wrong with the way that rows lie in a file. The engine judges the rows themselves.

use super::log_file::LogFile;
use crate::home::root_of_log;

pub struct FileFault {
    pub code: &'static str,
    pub message: &'static str,
    /// Whether the host refuses the log for it.
    pub is_refused: bool,
}

const MISFRAMED: FileFault = FileFault {
    code: "frame-layout",
    message: "the zstd frames are not the header alone and then whole lines, as after recompressing",
    is_refused: true,
};
const RESAVED: FileFault = FileFault {
    code: "resaved",
    message: "the file has been saved again, with a byte-order mark, as UTF-16 or with blank lines",
    is_refused: true,
};
const ZEROS: FileFault = FileFault {
    code: "zero-bytes",
    message: "the file holds runs of zero bytes, as after a power cut; what they overwrote is lost, and every whole row is kept",
    is_refused: true,
};
const TORN: FileFault = FileFault {
    code: "torn-tail",
    message: "the file ends in the middle of a write; its whole rows are kept",
    is_refused: false,
};

impl LogFile {
    pub fn faults(&self) -> impl Iterator<Item = FileFault> + use<> {
        let faults = [
            self.layout.is_misframed.then_some(MISFRAMED),
            self.layout.is_resaved.then_some(RESAVED),
            self.layout.had_zeros.then_some(ZEROS),
            self.layout.is_torn.then_some(TORN),
        ];
        faults.into_iter().flatten()
    }

    /// Why a host would refuse this file. A copy outside any home may be saved in any way.
    pub fn damage(&self) -> Option<&'static str> {
        let fault = self.faults().find(|fault| fault.is_refused)?;
        root_of_log(&self.path).map(|_| fault.message)
    }
}
