# The parts of Python's C API that hot loops use, on borrowed pointers.

from cpython.object cimport PyObject, PyTypeObject


cdef extern from "Python.h":
    PyTypeObject PyUnicode_Type, PyBytes_Type, PyLong_Type, PyFloat_Type, PyBool_Type, PyTuple_Type, PyList_Type
    PyObject* Py_None
    PyObject* Py_True

    PyTypeObject* type_of "Py_TYPE"(PyObject* value)
    Py_ssize_t references "Py_REFCNT"(PyObject* value)
    void incref "Py_INCREF"(PyObject* value)
    void decref "Py_XDECREF"(PyObject* value)

    Py_ssize_t item_count "Py_SIZE"(PyObject* sequence)
    PyObject* tuple_item "PyTuple_GET_ITEM"(PyObject* value, Py_ssize_t index)
    PyObject* list_item "PyList_GET_ITEM"(PyObject* value, Py_ssize_t index)
    long long as_int64 "PyLong_AsLongLongAndOverflow"(PyObject* value, int* overflow)
    double as_double "PyFloat_AS_DOUBLE"(PyObject* value)
    char* bytes_data "PyBytes_AS_STRING"(PyObject* value)

    bint is_ascii "PyUnicode_IS_COMPACT_ASCII"(PyObject* text)
    void* unicode_data "PyUnicode_DATA"(PyObject* text)
    Py_ssize_t unicode_length "PyUnicode_GET_LENGTH"(PyObject* text)
    int unicode_width "PyUnicode_KIND"(PyObject* text)
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 largest)
    object PyUnicode_DecodeUTF8(const char* data, Py_ssize_t size, const char* errors)
    bytes PyUnicode_AsEncodedString(object text, const char* encoding, const char* errors)

    bint type_has_gc "PyType_IS_GC"(PyTypeObject* cls)
    bint is_tracked "PyObject_GC_IsTracked"(PyObject* value)
    void untrack "PyObject_GC_UnTrack"(PyObject* value)

    object vectorcall "PyObject_Vectorcall"(object function, PyObject** arguments, size_t count, PyObject* keywords)


cdef inline object call1(object function, object argument):
    cdef PyObject* pointer = <PyObject*>argument
    return vectorcall(function, &pointer, 1, NULL)


cdef inline object call2(object function, object first, object second):
    cdef PyObject* pointers[2]
    pointers[0] = <PyObject*>first
    pointers[1] = <PyObject*>second
    return vectorcall(function, pointers, 2, NULL)
