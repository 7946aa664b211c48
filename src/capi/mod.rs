//! The exports, one file for each page of libuv's manual. Each converts, delegates and returns a
//! code. The types of the parameters say what C must pass; the header shows them as plain pointers.

mod convert;
