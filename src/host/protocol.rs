//! What the extension and the engine say to each other: one line of JSON a call, and one a reply.
//! `extension/protocol.ts` is generated from these types.

use crate::events::{Millis, Note};
use crate::pi::{PiMessage, PiModel};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The longest line, and the deepest nesting (serde_json's own), that a call may have.
pub const LONGEST_LINE: u64 = 256 << 20;

macro_rules! wire {
    ($($direction:ident { $($item:item)* })*) => {
        $($(
            #[derive(Debug, $direction)]
            #[cfg_attr(test, derive(ts_rs::TS))]
            #[serde(rename_all = "camelCase")]
            $item
        )*)*
    };
}

macro_rules! calls {
    ($($name:ident($input:ty) -> $output:ty,)*) => {
        #[derive(Debug, Deserialize)]
        pub enum Call { $($name(Box<$input>),)* }

        impl Call {
            pub fn name(&self) -> &'static str {
                match self { $(Self::$name(_) => stringify!($name),)* }
            }
        }

        #[cfg(test)]
        fn signatures(config: &ts_rs::Config) -> Vec<String> {
            use ts_rs::TS;
            vec![$(format!("  {}: [{}, {}];", stringify!($name), <$input>::name(config), <$output>::name(config)),)*]
        }
    };
}

calls! {
    Open(Open) -> Opened,
    Sync(History) -> (),
    Context(Context) -> Prepared,
    Answered(Answered) -> (),
    Judged(Vec<(String, f64)>) -> (),
    Guard(Guard) -> Option<String>,
    Expand(Expand) -> Expanded,
    Compacting(Compacting) -> CompactionPlan,
    Settled(()) -> (),
    HasThreshold(Moment) -> bool,
    CheckThreshold(Moment) -> Option<String>,
    ThresholdActed(bool) -> (),
    Command(Command) -> Outcome,
    Close(()) -> (),
}

#[derive(Debug, Deserialize)]
pub struct Envelope {
    pub id: u64,
    pub at: Millis,
    pub call: Call,
}

wire! {
    Deserialize {
        pub struct Open {
            pub version: String,
            /// What to tell the user if the engine is of another version.
            pub remedy: String,
            pub session: String,
            pub project: String,
            pub file: Option<String>,
            pub trusted: bool,
        }

        /// The engine keeps its first `kept` messages and adds these.
        pub struct History {
            pub kept: usize,
            #[cfg_attr(test, ts(type = "unknown[]"))]
            pub added: Vec<PiMessage>,
            /// All notes on the branch, whenever the history did not simply grow.
            #[cfg_attr(test, ts(type = "unknown[] | null"))]
            pub notes: Option<Vec<Value>>,
            pub moved: bool,
            #[cfg_attr(test, ts(type = "unknown"))]
            pub model: PiModel,
        }

        pub struct Context {
            pub history: History,
            pub expandable: bool,
            pub warmed_at: Option<Millis>,
            pub judge_available: bool,
        }

        pub struct Answered {
            #[cfg_attr(test, ts(type = "unknown"))]
            pub message: PiMessage,
        }

        pub struct Guard {
            pub tool: String,
            #[cfg_attr(test, ts(type = "unknown"))]
            pub input: Value,
        }

        /// `kept` and `added` bring the engine's copy of the session's entries up to date.
        pub struct Expand {
            pub archive_id: Option<String>,
            pub offset: Option<f64>,
            pub limit: Option<f64>,
            pub pattern: Option<String>,
            /// The page goes to a terminal, not to the model.
            pub for_user: bool,
            pub kept: usize,
            #[cfg_attr(test, ts(type = "unknown[]"))]
            pub added: Vec<PiMessage>,
            /// The entries of other branches were not sent, and can be.
            pub more: bool,
        }

        pub struct Compacting {
            /// Pi's history is full, as against a compaction that the user asked for.
            pub forced: bool,
        }

        pub struct Moment {
            #[cfg_attr(test, ts(type = "unknown"))]
            pub model: PiModel,
            pub usage: Option<f64>,
        }

        pub struct Command {
            pub line: String,
            /// The user's answer to the question that named this line.
            pub answer: Option<String>,
            pub interactive: bool,
            pub moment: Moment,
            pub pi_version: String,
            pub judge: Option<String>,
            /// Where the loaded tools and commands come from.
            pub sources: Vec<String>,
        }
    }

    Serialize {
        pub struct Reply {
            pub id: Option<u64>,
            #[cfg_attr(test, ts(type = "unknown"))]
            pub result: Value,
            pub error: Option<String>,
            /// To be added to Pi's session.
            #[cfg_attr(test, ts(type = "unknown[]"))]
            pub notes: Vec<Note>,
            pub notices: Vec<Notice>,
            pub status: String,
        }

        pub struct Notice {
            pub level: Level,
            pub text: String,
        }

        #[derive(Clone, Copy)]
        pub enum Level { Info, Warning, Error }

        pub struct Opened {
            pub judge_model: Option<String>,
        }

        /// The view: the changes to messages before `from` stand, and `edits` replace the others.
        pub struct Prepared {
            pub from: usize,
            pub edits: Vec<Edit>,
            /// Given when `from` is 0.
            pub digest: Option<DigestMessage>,
            /// Tokens until plain Pi would compact.
            pub headroom: Option<f64>,
            pub question: Option<Question>,
        }

        pub enum Edit {
            Text(usize, String),
            /// From the first index up to, but not including, the second.
            Omit(usize, usize),
            WithoutReasoning(usize),
        }

        pub struct DigestMessage {
            pub before: usize,
            pub blocks: Vec<String>,
            /// The block after which the provider's cache is marked.
            pub mark: Option<usize>,
        }

        pub struct Question {
            #[cfg_attr(test, ts(type = "unknown"))]
            pub request: Value,
            pub timeout_ms: u64,
        }

        pub enum Expanded {
            Page {
                text: String,
                note: Option<String>,
                next: Option<usize>,
                /// The entry whose images belong to the page.
                images: Option<usize>,
            },
            NeedsOtherBranches,
            Miss(String),
        }

        /// Indices are those of the history as last sent.
        #[derive(Default)]
        pub struct CompactionPlan {
            pub fold: Option<FoldPlan>,
            /// For a written summary; absent where Pi's native one is wanted.
            pub guidance: Option<String>,
            pub protected: Vec<usize>,
        }

        pub struct FoldPlan {
            pub summary: String,
            pub first_kept: usize,
            pub carried: Vec<usize>,
            /// Use it only where no summary can be written.
            pub too_large: bool,
        }

        #[derive(Default)]
        pub struct Outcome {
            pub say: Option<Notice>,
            pub ask: Option<Ask>,
            /// Text to add to the conversation.
            pub inject: Option<String>,
            /// Arguments to run this binary with; what it prints is shown.
            pub run: Option<Vec<String>>,
        }

        /// The answer comes back in a command with this `line`.
        pub struct Ask {
            pub line: String,
            pub title: String,
            pub form: Form,
        }

        pub enum Form {
            Confirm(String),
            Select(Vec<String>),
            Input(String),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::{EXPAND_TOOL, NOTE_TYPE};
    use crate::host::{VERSION, commands::COMPLETIONS, doctor::OLDEST_PI};
    use ts_rs::TS;

    #[test]
    fn the_extension_has_these_types() {
        let config = ts_rs::Config::new().with_large_int("number");
        macro_rules! declarations {
            ($($name:ident)*) => { [$(format!("export {}", $name::decl(&config)),)*] };
        }
        let types = declarations!(Open History Context Answered Guard Expand Compacting Moment Command Reply Notice Level Opened
            Prepared Edit DigestMessage Question Expanded CompactionPlan FoldPlan Outcome Ask Form);
        let generated = format!(
            "// Generated from src/host/protocol.rs. To update it, run the tests with UPDATE_GENERATED=1.\n\n\
             export const VERSION = {VERSION:?};\nexport const OLDEST_PI = {OLDEST_PI:?};\nexport const NOTE_TYPE = {NOTE_TYPE:?};\nexport const EXPAND_TOOL = {EXPAND_TOOL:?};\n\
             export const COMPLETIONS: [string, string][] = {};\n\n\
             /** Each call's input and output. */\nexport type Calls = {{\n{}\n}};\n\n{}\n",
            serde_json::json!(COMPLETIONS),
            signatures(&config).join("\n"),
            types.join("\n\n").replace(" \n", "\n"),
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/extension/protocol.ts");
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), generated, "run the tests with UPDATE_GENERATED=1");
    }
}
