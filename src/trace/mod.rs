//! Records where a loop's and the pool's time goes, when `RUV_TRACE` names a folder.
