"""A program that prints the text of each page of the PDF on its standard input, as JSON.

PDFium sets no bounds on what a file unpacks to, so it runs in a process of its own, with a cap on memory.
"""

import json
import sys

MAX_MEMORY = 1 << 30

if __name__ == "__main__":
    import pypdfium2

    data = sys.stdin.buffer.read()
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        cap = MAX_MEMORY + len(data)
        resource.setrlimit(resource.RLIMIT_AS, (cap if hard == resource.RLIM_INFINITY else min(cap, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    pages = []
    try:
        for page in pypdfium2.PdfDocument(data):
            pages.append(page.get_textpage().get_text_range())
            page.close()
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        json.dump("is encrypted; save a copy without a password" if locked else "is a damaged PDF", sys.stdout)
    else:
        json.dump(pages, sys.stdout)
