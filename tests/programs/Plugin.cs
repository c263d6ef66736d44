// A library for Plugins.cs to load.
namespace Plugin
{
    public class Widget { }
    public class Gadget { }
}
