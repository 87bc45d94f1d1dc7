"""Bounds on input, far above real use. Past them input is refused; docs/limits.md lists them for users."""

MAX_APS_PER_SCAN = 4096  # the busiest public survey hears under 700
MAX_CHANNELS_PER_SCAN = 512  # 2.4, 5 and 6 GHz together have about 110
MAX_NAME_CHARS = 256  # cell, room, place, device and AP names
MAX_COORDINATE_M = 1e8  # projected coordinates reach 2e7
MAX_FLOOR = 1000
MAX_FREQ_MHZ = 100_000  # 60 GHz Wi-Fi fits; a frequency in Hz or kHz does not
MAX_TIME_S = 1e11  # the year 5138; a time in milliseconds is past it
MAX_SPAN_S = 1e6  # a scan's duration or a reading's age: 11 days
MAX_PAUSE_S = 3600  # between the daemon's scans
WEAKEST_RSSI_DBM = -128.0  # drivers report a signed byte
MAX_LINE_BYTES = 1 << 20  # a scan of MAX_APS_PER_SCAN readings fits
MAX_DOCUMENT_BYTES = 64 << 20  # of JSON that is not one value a line, and so is held in memory
MAX_FILE_BYTES = 4 << 30  # after decompression; a 200,000-scan campus takes 0.4 GB
MAX_XZ_MEMORY_BYTES = 256 << 20  # to unpack what `xz -9` wrote takes 65 MB
MAX_COLUMNS = 50_000  # of a table; a campus has 5,000 APs
MAX_TABLE_ROWS = 1 << 20  # of a plan or of poses, which are held in memory: three hours at 100 Hz
MAX_LINES_WITHOUT_SCAN = 1 << 21  # a spreadsheet can save a million empty rows
